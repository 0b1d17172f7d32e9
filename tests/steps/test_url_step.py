import io
import pickle
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from decant.errors import UsageError
from decant.steps.url import Url

DOMAINS = b"bad.com\nbad.co.uk\nbad.blogs.org\nxn--bcher-kva.example\n93.184.216.34\n216.34\nblockedtld\n"
URLS = b"site.org/People/Bad%20Page/\nfront.org/\n"
VERDICTS = {
    "http://bad.com": "domain",
    "HTTPS://BAD.COM/Page": "domain",
    "https://bad.com:8443/": "domain",
    "https://bad.com./": "domain",
    "https://jo:secret@bad.com/": "domain",
    "https://bad.com?from=a@fine.org": "domain",
    " bad.com/no-scheme": "domain",
    "https://a.b.bad.com/": "domain",
    "https://www.bad.co.uk/": "domain",
    "https://BÜCHER.example/": "domain",
    "http://93.184.216.34:80/": "domain",
    "https://any.blockedtld/": "domain",
    "https://bad.blogs.org/": "subdomain",
    "https://www.bad.blogs.org/": "subdomain",
    "https://www.site.org/people/bad page#top": "url",
    "http://site.org:80/People/Bad%20Page/": "url",
    "http://front.org": "url",
    "http://front.org/other": None,
    "https://site.org/people/": None,
    "https://notbad.com/bad.com": None,
    "https://bad.com.fine.org/": None,
    "https://bad.com@fine.org/": None,
    "https://fine.blogs.org/": None,
    "http://1.2.216.34/": None,
    "http://[::1/": None,
    "": None,
    None: None,
}


@pytest.fixture(autouse=True)
def lists_in_their_own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DECANT_CACHE", str(tmp_path / "cache"))


def verdicts(step, urls):
    step.prepare()
    return pickle.loads(pickle.dumps(step)).apply(pa.table({"url": list(urls)})).reason.to_pylist()


def archive(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("inside", ["", "adult/"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_list_in_ut1s_format(tmp_path, inside, packed):
    files = {f"{inside}domains": DOMAINS, f"{inside}urls": URLS, f"{inside}usage": b"not a list"}
    for name, content in files.items():
        written(tmp_path / "list" / name, content)
    source = archive(tmp_path / "list.tar.gz", files) if packed else tmp_path / "list"
    assert dict(zip(VERDICTS, verdicts(Url(blocklist=source), VERDICTS), strict=True)) == VERDICTS


@pytest.mark.parametrize(
    "saved",
    [
        *(b"bad.com", b"\xef\xbb\xbfBad.COM \r\n\r\n", b"# mine\nbad.com # why", b"https://bad.com/", b"*.bad.com"),
        *(b".bad.com", b"bad.com.", b"0.0.0.0 bad.com", b"bad.com:8080"),
    ],
)
def test_a_plain_file_as_people_write_it(tmp_path, saved):
    step = Url(blocklist=written(tmp_path / "mine.txt", saved))
    assert verdicts(step, ["https://www.bad.com/a", "https://fine.com/"]) == ["domain", None]


def test_an_edited_list_and_a_damaged_cache_are_compiled_again(tmp_path, capsys):
    step = Url(blocklist=written(tmp_path / "mine.txt", b""))
    assert verdicts(step, ["http://a.org"]) == [None]
    assert "is empty, so it blocks nothing" in capsys.readouterr().err
    written(tmp_path / "mine.txt", b"a.org")
    assert verdicts(step, ["http://a.org"]) == ["domain"]
    for compiled in (tmp_path / "cache").rglob("*.npy"):
        compiled.unlink()
        compiled.write_bytes(b"\x93NUMPY")
    assert verdicts(Url(blocklist=written(tmp_path / "copy" / "mine.txt", b"a.org")), ["http://a.org"]) == ["domain"]


def test_what_is_no_list_is_refused(tmp_path):
    whole = archive(tmp_path / "whole.tar.gz", {"domains": b"".join(b"%d.org\n" % n**3 for n in range(50_000))})
    for source, message in [
        (tmp_path / "missing", "does not exist"),
        (written(tmp_path / "folder" / "notes", b"a.org").parent, "no file named 'domains'"),
        (archive(tmp_path / "other.tar.gz", {"notes": b"a.org"}), "no file named 'domains'"),
        (written(tmp_path / "cut.tar.gz", whole.read_bytes()[:-5000]), "damaged"),
        (written(tmp_path / "stub.tar.gz", whole.read_bytes()[:40]), "damaged"),
        (written(tmp_path / "row.csv", b"a.org, b.org"), "'a.org, b.org' is not a domain"),
    ]:
        with pytest.raises(UsageError, match=message):
            Url(blocklist=source).prepare()


def test_a_stray_line_in_a_long_list_is_reported(tmp_path, capsys):
    step = Url(blocklist=written(tmp_path / "domains", b"a.org\n" * 5000 + b"not a host"))
    assert verdicts(step, ["http://a.org"]) == ["domain"]
    assert "'not a host' is not a domain" in capsys.readouterr().err


def test_word_rules(tmp_path):
    step = Url(
        blocklist=None,
        banned_words=written(tmp_path / "banned", "Casino\r\nказино\r\n***\r\n".encode()),
        soft_words=written(tmp_path / "soft", b"bet\nodds\n"),
        banned_substrings=written(tmp_path / "substrings", b"slot-machine\n---\n"),
    )
    expected = {
        "http://a.org/best-CASINO.html": "hard_blacklisted",
        "http://a.org/best%20casino": "hard_blacklisted",
        "http://a.org/%D0%9A%D0%B0%D0%B7%D0%B8%D0%BD%D0%BE": "hard_blacklisted",
        "http://a.org/casinos": None,
        "http://bet.org/bet": None,
        "http://bet.org/Odds": "soft_blacklisted",
        "http://myslot.org/": None,
        "http://a.org/MySlot_Machines": "blacklisted_subword",
    }
    assert verdicts(step, expected) == list(expected.values())
    outcome = step.apply(pa.table({"url": ["http://bet.org/odds", "http://bet.org"]}))
    np.testing.assert_equal([outcome.value, outcome.limit], [[2, np.nan], [2, np.nan]])


def test_built_in_words():
    innocent = [
        *("sussex.ac.uk/analysis/", "scunthorpe.gov.uk", "essex.gov.uk/sex-education", "sussex-webcams-explained.org"),
        *("news.org/in-a-blow-jobs-fall", "uni.edu/summa-cum-laude", "pets.org/box-hamster", "nfl.com/xxx-video"),
        *("ville-pornic.fr", "space.org/naked-eye", "nhs.uk/anal-cancer", "locums-hotline.org", "dickens.org/cocktail"),
    ]
    adult = ["a.org/Porn/1", "a.org/nude-sexy", "myfreepornsite.org"]
    expected = [None] * len(innocent) + ["hard_blacklisted", "soft_blacklisted", "blacklisted_subword"]
    assert verdicts(Url().embedded(), innocent + adult) == expected
    assert (
        verdicts(Url(blocklist=None, banned_words=None, soft_words=None, banned_substrings=None), adult) == [None] * 3
    )


def test_built_in_words_spare_ordinary_sites(shared):
    urls = pq.read_table(shared / "text" / "web.parquet", columns=["url"])["url"].to_pylist()
    assert sum(map(bool, verdicts(Url().embedded(), urls))) < len(urls) / 2000


def test_batches_without_urls_pass():
    step = Url().embedded()
    assert step.apply(pa.table({"text": ["a"]})).reason is None
    assert step.apply(pa.table({"url": pa.array([], pa.string())})).reason is None
    assert verdicts(step, [None]) == [None]


def test_embedded_keeps_the_users_list():
    assert Url().embedded() == Url(blocklist="none") == Url(blocklist=None)
    assert Url(blocklist="mine").embedded().blocklist == "mine"


def test_any_path_of_a_blocked_host_is_blocked_and_no_text_is_an_error(tmp_path):
    step = Url(blocklist=written(tmp_path / "domains", DOMAINS))

    @given(st.text(), st.sampled_from("/?#"))
    def check(text, joint):
        assert verdicts(step, [f"http://bad.com{joint}{text}", text, f"http://{text}"])[0] == "domain"

    check()


@pytest.mark.parametrize(
    "saved", [b'"bad.com",,\r\n,,\r\n', b"*://*.bad.com/*", b"bad.com/*", b"::1 localhost\n:: bad.com"]
)
def test_a_list_from_a_spreadsheet_or_another_blocker(tmp_path, saved):
    step = Url(blocklist=written(tmp_path / "mine.txt", saved))
    assert verdicts(step, ["https://www.bad.com/a", "https://fine.com/"]) == ["domain", None]
