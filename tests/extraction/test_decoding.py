import pytest

from decant.extraction.extractor import extract

TEXTS = {
    "windows-1251": "Вчера в городе открылась новая библиотека, и жители пришли посмотреть на читальный зал.",
    "koi8-r": "Вчера в городе открылась новая библиотека, и жители пришли посмотреть на читальный зал.",
    "shift_jis": "昨日、町に新しい図書館が開館し、多くの住民が閲覧室を見に来ました。",
    "euc-jp": "昨日、町に新しい図書館が開館し、多くの住民が閲覧室を見に来ました。",
    "gbk": "昨天，城里新开了一家图书馆，许多居民都来参观阅览室。",
    "euc-kr": "어제 마을에 새 도서관이 문을 열었고 많은 주민들이 열람실을 보러 왔습니다.",
    "tis-620": "เมื่อวานนี้ห้องสมุดแห่งใหม่เปิดให้บริการในเมืองและชาวบ้านมาดูห้องอ่านหนังสือ",
    "windows-1252": "La bibliothèque a ouvert hier, et les élèves l’ont déjà visitée.",
}


@pytest.mark.parametrize("encoding", TEXTS)
@pytest.mark.parametrize("declared", ["header", "meta", "nowhere", "wrongly as UTF-8"])
def test_legacy_encodings(encoding, declared):
    meta = {"meta": f"<meta charset={encoding}>", "wrongly as UTF-8": "<meta charset=utf-8>"}.get(declared, "")
    header = {"header": encoding.upper(), "wrongly as UTF-8": "utf-8"}.get(declared)
    html = f"<html><head>{meta}</head><body><p>{TEXTS[encoding]}</p>".encode(encoding)
    assert extract(html, charset=header) == TEXTS[encoding]


@pytest.mark.parametrize(("encoding", "header"), [("utf-16", None), ("utf-8-sig", None), ("utf-16-le", "utf-16")])
@pytest.mark.parametrize("text", [TEXTS["gbk"], "The library opened yesterday."])
def test_unicode_encodings(encoding, header, text):
    assert extract(f"<p>{text}</p>".encode(encoding), charset=header, threshold=0) == text


def test_a_declared_seven_bit_encoding():
    assert extract(f"<meta charset=iso-2022-jp><p>{TEXTS['euc-jp']}".encode("iso-2022-jp")) == TEXTS["euc-jp"]


def test_the_header_outranks_the_meta_unless_it_is_unknown():
    html = "<meta charset=iso-8859-15><p>5 €".encode("iso-8859-15")
    assert extract(html, charset="latin1", threshold=0) == "5 ¤"
    assert extract(html, charset="no-such-charset", threshold=0) == "5 €"


def test_valid_utf8_outranks_every_declaration():
    html = f"<meta charset=gbk><p>{TEXTS['koi8-r']}"
    assert extract(html.encode(), charset="latin1") == extract(html) == TEXTS["koi8-r"]


@pytest.mark.parametrize("bad", [b"\xff", b"\xc3", b"\xed\xa0\x80", b"\xc0\x80", b"\xf4\x90\x80\x80"])
def test_a_few_bad_bytes_cost_only_themselves(bad):
    text = TEXTS["koi8-r"]
    found = extract(b"<p>" + text.encode() + bad + b" " + text.encode())
    assert found == f"{text}{bad.decode(errors='replace')} {text}"


def test_a_string_is_never_decoded_again():
    assert extract("<meta charset=gbk><p>café \0\0\0\x1b\ud800", threshold=0) == "café ?"
