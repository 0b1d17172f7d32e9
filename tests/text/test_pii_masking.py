import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decant.steps.pii import Pii
from decant.text.pii import EMAIL_STAND_INS, IP_STAND_INS, mask_pii

EMAIL, IP = EMAIL_STAND_INS[0], IP_STAND_INS[0]


def masked(text):
    return mask_pii(pa.array([text])).text[0].as_py()


@pytest.mark.parametrize(
    "address",
    [
        *("Jo.Doe@Example.COM", "jo+news@mail.site.co.uk", "o'neil_2@my-site.ie", "12345@163.com", "j@x.io"),
        *("jürgen.müller@bücher.de", "иван@почта.рф", "jo@site.xn--p1ai", "jo@4dots.io"),
    ],
)
@pytest.mark.parametrize(
    "around",
    [
        *("{}", "Write to {}.", "<{}>", "'{}'", "_{}_", "mailto:{}?subject=hi", "to={}&a=b", "请联系{}谢谢"),
        *("ask...{}", "{}.pdf", "@{}", "{}@", "{}.@handle", "a\n{}\r\nb"),
    ],
)
def test_an_email_is_masked_whole(address, around):
    assert masked(around.format(address)) == around.format(EMAIL)


def test_bracketed_and_glued_emails():
    assert masked("jo@[93.184.216.34], al@[IPv6:2001:db8::1].") == f"{EMAIL}, {EMAIL_STAND_INS[1]}."
    assert masked("jo@site.orgPressal@site.org") == EMAIL


@pytest.mark.parametrize("address", ["93.184.216.34", "8.8.8.8", "1.1.1.1", "172.32.0.1", "203.0.114.255"])
@pytest.mark.parametrize(
    "around",
    [
        "{}",
        "It came from {}.",
        "{}:8080",
        "http://{}/a",
        "({})",
        "{}/24",
        "root@{}",
        "地址{}是",
        "wait...{}",
        "{}.Then",
    ],
)
def test_a_public_address_is_masked_whole(address, around):
    assert masked(around.format(address)) == around.format(IP)


@pytest.mark.parametrize(
    "around", ["IP: {}", "the server is {}", "reach it at {}", "{}:22", "ftp://{}", "client_ip={}"]
)
def test_small_numbers_are_an_address_where_the_words_say_so(around):
    assert masked(around.format("5.6.7.8")) == around.format(IP)


@pytest.mark.parametrize(
    "text",
    [
        *("react@18.2.0", "vue@3.x", "lib@1.0.0-beta.rc", "mod@v1.2.3", "logo@2x.png", "Icon@3x.JPG", "a@b", "@jo.doe"),
        *("git@github.com:team/repo.git", "getty@tty1.service", "meet @ site.com", "10@2.50", "x@w.T", "pkg@1.2.3.4"),
        *("section 3.2.1.4", "Sections 3.2.1.44 and 3.2.1.45", "§ 4.1.2.99", "see 3.2.1.4.", "1.1.1.1 Scope of work"),
        *("server version 1.84.1.0", "driver 31.0.15.99"),
        *("version 1.84.1.0", "Version: 1.84.1.0", "v1.84.1.0", "ver. 1.84.1.0", "from version 1.84.1.0 to 1.85.0.0"),
        *('AssemblyVersion("4.70.1.0")', "opencv==4.9.0.80", "Chrome/120.0.0.0", "Server: openresty/1.9.7.1"),
        *("1.3.6.1.4.1.311", "1234.84.1.99", "93.184.216.3456", "93.184.216.34a", "300.84.1.99", "1.000.000.000"),
        *("192.168.0.1", "10.0.0.1:80", "127.0.0.1", "172.16.5.4", "169.254.1.1", "100.64.0.1", "203.0.113.7"),
        *("255.255.255.0", "0.0.0.0", "224.0.0.251", "2001:db8::1", "+1 415.555.0100", "", EMAIL, IP),
    ],
)
def test_what_is_no_personal_address_is_unchanged(text):
    assert masked(text) == text


@pytest.mark.parametrize("around", ["ip.addr=={}", "DNS update: {}", "proxy rule {}", "version 2 runs on {}"])
def test_a_doubtful_word_does_not_hide_an_address(around):
    assert masked(around.format("93.184.216.34")) == around.format(IP)


def test_distinct_addresses_take_turns_within_a_document_only():
    texts = pa.chunked_array([["a@x.org b@x.org A@x.org", None], ["none", "c@x.org 93.1.1.1-93.1.1.9"]])
    outcome = Pii().apply(pa.table({"text": texts}))
    assert outcome.batch["text"].to_pylist() == [
        f"{EMAIL} {EMAIL_STAND_INS[1]} {EMAIL}",
        None,
        "none",
        f"{EMAIL} {IP}-{IP_STAND_INS[1]}",
    ]
    assert outcome.batch["text"].type == texts.type
    assert outcome.counts == {"emails masked": 4, "IP addresses masked": 2}


def test_each_kind_can_be_left_alone():
    batch = pa.table({"text": ["a@x.org 93.1.1.1"]})
    assert Pii(ips=False).apply(batch).batch["text"][0].as_py() == f"{EMAIL} 93.1.1.1"
    assert Pii(emails=False).apply(batch).batch["text"][0].as_py() == f"a@x.org {IP}"


@pytest.mark.parametrize("texts", [pa.array([], pa.string()), pa.nulls(2), pa.nulls(2, pa.large_string())])
def test_columns_without_text(texts):
    assert mask_pii(texts).text == texts


PARTS = [
    *("@", "@", ".", ".", "..", " ", "\n", "-", "_", "+", ":", "/", ",", "[", "]", "a", "Jo", "é", "中", "1", "84"),
    *("com", "png", "git", "v", "version ", "ip ", "x.org", "a@x.org", "b@y.org", "93.1.1.1", "1.2.3.4", "8.8.8.8"),
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_masking_twice_changes_nothing(text):
    assert masked(masked(text)) == masked(text)


@pytest.mark.parametrize("unit", ["a", "@", "a.", "1.", "a@", "@1.2.", "-", ".-", "@a-", "@a.png.", "1.2.3.4 ", "= "])
def test_long_repeats_finish(unit):
    # Quadratic matching would take minutes on these.
    text = "a@" * (unit[0] in "-.=") + unit * (300_000 // len(unit))
    assert masked(f"{text} jo@site.org").endswith(f" {EMAIL}")
