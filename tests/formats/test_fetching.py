import os
from contextlib import suppress
from dataclasses import replace

import pytest
from filelock import FileLock

from decant.errors import DecantError, UsageError
from decant.formats.fetching import download
from decant.formats.inputs import find_inputs
from decant.formats.storage import location

ROW = b'{"text": "a"}\n'


def fetch(inputs, to):
    done = []
    download(files := find_inputs(inputs), to, 2, done.append)
    assert sorted(done, key=files.index) == files


@pytest.mark.parametrize("ranges", [True, False])
def test_the_copy_gives_the_same_rows(crawl_server, s3, jsonl, tmp_path, read_all, ranges):
    (location(s3) / "CC-MAIN-2020-05/a.jsonl").write_bytes(ROW)
    inputs = [
        crawl_server.add_crawl(),
        f"{s3}/CC-MAIN-2020-05",
        crawl_server.put("x/b", ROW) + "?k=secret",
        jsonl(["c"]),
    ]
    crawl_server.faults, crawl_server.faulty = [503, "page", "short", "cut", (200, b"busy")], "00000"
    crawl_server.ranges = ranges
    fetch(inputs, to := tmp_path / "copy")
    assert not crawl_server.faults
    assert read_all(to) == read_all(*inputs)
    assert "CC-MAIN-2020-05" in {row["dump"] for row in read_all(to)[0]}
    assert not any(b"secret" in path.read_bytes() for path in to.glob(".*"))
    files, crawl_server.requests = find_inputs(inputs), []
    download(files, to, 2, lambda _: None)
    assert crawl_server.requests == []


def test_a_failed_download_leaves_nothing_readable_and_goes_on(crawl_server, tmp_path):
    files = find_inputs([crawl_server.put("a.jsonl", ROW * 100_000)])
    crawl_server.faults, crawl_server.sent = ["cut", 404], 0
    with pytest.raises(DecantError, match="404"):
        download(files, tmp_path, 1, print)
    assert not (tmp_path / "a.jsonl").exists()
    with pytest.raises(UsageError, match="has not finished"):
        find_inputs([tmp_path])
    download(files, tmp_path, 1, print)
    assert (tmp_path / "a.jsonl").read_bytes() == ROW * 100_000
    assert crawl_server.sent == files[0].size


def test_versions_are_never_mixed(crawl_server, tmp_path):
    url = crawl_server.put("a", b"a" * 900)
    crawl_server.faults = [None, "cut", 404]
    with pytest.raises(DecantError):
        fetch([url], tmp_path)
    for second, letter in enumerate((b"b", b"c")):
        crawl_server.put("a", letter * 900)
        os.utime(crawl_server.root / "a", (second, second))
        fetch([url], tmp_path)
        assert (tmp_path / "a").read_bytes() == letter * 900


def test_other_files_are_kept_and_only_equal_ones_adopted(crawl_server, tmp_path):
    (file,) = find_inputs([crawl := crawl_server.add_crawl(files=1)])
    target, data = tmp_path / file.name, (crawl_server.root / file.name).read_bytes()
    target.parent.mkdir(parents=True)
    for other in (data[:100], data[:-1] + b"x"):
        target.write_bytes(other)
        with pytest.raises(UsageError, match="is there already"):
            fetch([crawl], tmp_path)
        assert target.read_bytes() == other
    target.write_bytes(data)
    fetch([crawl], tmp_path)
    crawl_server.sent = 0
    fetch([crawl], tmp_path)
    assert crawl_server.sent < 1000
    with pytest.raises(UsageError, match="lies within"):
        fetch([target], tmp_path)


@pytest.mark.parametrize("own", [ROW.upper(), ROW * 2])
@pytest.mark.parametrize("faults", [[], [404]], ids=["finished", "broken off"])
def test_a_file_put_in_the_place_of_a_copy_is_kept(crawl_server, tmp_path, own, faults):
    files = find_inputs([crawl_server.put("a", ROW)])
    crawl_server.faults = list(faults)
    with suppress(DecantError):
        download(files, tmp_path, 1, print)
    (tmp_path / "a").write_bytes(own)
    with pytest.raises(UsageError, match="is there already"):
        download(files, tmp_path, 1, print)
    assert (tmp_path / "a").read_bytes() == own


@pytest.mark.parametrize("name", ["../a", "{outside}/a", "link/a", "x/../../a"])
def test_nothing_is_written_outside(crawl_server, tmp_path, name):
    (file,), to = find_inputs([crawl_server.put("a", ROW)]), tmp_path / "copy"
    to.mkdir()
    (to / "link").symlink_to(tmp_path)
    with pytest.raises(UsageError, match="outside"):
        download([replace(file, name=name.format(outside=tmp_path))], to, 1, print)
    assert list(tmp_path.iterdir()) == [to]


def test_two_downloads_cannot_share_a_folder(crawl_server, tmp_path):
    with FileLock(tmp_path / ".fetched.lock"), pytest.raises(UsageError, match="Another"):
        fetch([crawl_server.add_crawl()], tmp_path)
