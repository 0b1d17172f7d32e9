import pytest

from decant.errors import UsageError
from decant.formats.lists import read_list


@pytest.mark.parametrize(
    "saved",
    [
        b"one\ntwo words\nc#\n",
        b"one\ntwo words\nc#",
        b"\xef\xbb\xbfone\r\ntwo words\r\nc#\r\n",
        b"one\rtwo words\rc#\r",
        b"\n  ONE\t\n\n\nTwo Words\xc2\xa0\nC#\n \n",
        b"# my list\none  # the first\n  # more\ntwo words\nc#\n",
    ],
)
def test_a_list_as_people_save_it(tmp_path, saved):
    (tmp_path / "list").write_bytes(saved)
    assert read_list(tmp_path / "list") == ["one", "two words", "c#"]


def test_no_entry_is_cut_between_blocks(tmp_path):
    entries = [f"entrée-{number}" for number in range(200_000)]
    (tmp_path / "list").write_bytes("\r\n".join(entries).encode())
    assert read_list(tmp_path / "list") == entries


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused(tmp_path, encoding):
    (tmp_path / "list").write_text("café\n", encoding=encoding)
    with pytest.raises(UsageError, match="Save the list as UTF-8"):
        read_list(tmp_path / "list")


def test_a_folder_is_no_list(tmp_path):
    with pytest.raises(UsageError, match="Cannot read the list"):
        read_list(tmp_path)
