import gzip
import subprocess
import sys

import pytest

from decant.errors import DecantError, UsageError
from decant.formats.inputs import END, find_inputs, split
from decant.formats.storage import location

OLD, NEW = "CC-MAIN-2024-51", "CC-MAIN-2025-13"
LISTING = f"crawl-data/{NEW}/warc.paths.gz"


def test_a_whole_crawl_is_planned_with_one_request(crawl_server):
    names = [f"crawl-data/{NEW}/segments/{n // 900}.5/warc/{n:05d}.warc.gz" for n in range(90_000)]
    crawl_server.put(LISTING, gzip.compress("\r\n".join(names).encode(), 1))
    files = find_inputs([f"cc://{NEW}"])
    assert [file.name for file in files] == sorted(names)
    assert [(piece.start, piece.stop) for file in files for piece in split(file, 1000)] == [(0, END)] * 90_000
    assert files[0].public() == {"path": f"{crawl_server.url}/{names[0]}", "name": names[0]}
    assert not files[0].size_known
    files[0].check_unchanged()
    assert len(crawl_server.requests) == 1


def test_several_crawls_and_wet(crawl_server, read_all):
    crawl_server.add_crawl(OLD), crawl_server.add_crawl(NEW)
    both = find_inputs([f"cc://{NEW}", f"cc://{OLD}"])
    assert len(both) == 4
    for argument in (f"cc://{OLD},{NEW}", f"CC://{NEW.lower()}/, cc://{OLD},{OLD}/warc"):
        assert find_inputs([argument]) == both
    rows, report = read_all(f"cc://{OLD},{NEW}/wet")
    assert [row["dump"] for row in rows if row["text"]] == [OLD] * 40 + [NEW] * 40
    assert not report.damage


def test_every_base_gives_the_same_names_and_rows(crawl_server, s3, read_all):
    crawl = crawl_server.add_crawl()
    for path in crawl_server.root.rglob("*.gz"):
        (location(s3) / path.relative_to(crawl_server.root).as_posix()).write_bytes(path.read_bytes())
    expected = read_all(crawl)
    assert len(expected[0]) == 40
    for base in (s3, str(crawl_server.root), f"{crawl_server.url}/crawl-data/"):
        assert read_all(crawl, cc_base=base) == expected
        assert [file.name for file in find_inputs([crawl], cc_base=base)] == [f.name for f in find_inputs([crawl])]
        with pytest.raises(UsageError, match="Found no crawl CC-MAIN-2025-14"):
            find_inputs(["cc://CC-MAIN-2025-14"], cc_base=base)
    assert read_all("cc://latest", cc_base=s3) == expected


@pytest.mark.parametrize("page", ["crawl-data/index.html", "collinfo.json"])
def test_latest_is_the_newest_crawl_with_a_list(crawl_server, page):
    crawl_server.add_crawl(OLD), crawl_server.add_crawl(NEW)
    crawl_server.put("crawl-data/CC-MAIN-2025-18/arriving", b"")
    with pytest.raises(UsageError, match="Cannot tell which is the latest"):
        find_inputs(["cc://latest"])
    crawl_server.put(page, f"<html>{OLD} CC-MAIN-2025-18 {NEW} CC-MAIN-2008-2009".encode())
    assert find_inputs(["cc://latest"]) == find_inputs([f"cc://{NEW}"])
    assert all(NEW in file.name for file in find_inputs(["cc://latest/wet"], cc_base=str(crawl_server.root)))


@pytest.mark.parametrize("argument", ["cc://", "cc://2025-13", f"cc://{NEW}/wat", "cc://../x", f"cc://{NEW},,{OLD}"])
def test_a_wrong_name_shows_a_right_one(crawl_server, argument):
    crawl_server.add_crawl()
    with pytest.raises(UsageError, match="named like cc://CC-MAIN-2025-13"):
        find_inputs([argument])


def test_the_list_arrives_through_faults(crawl_server):
    crawl = crawl_server.add_crawl()
    crawl_server.faults = [503, 429, "page", "cut", "short", "hang up", (200, b""), "cut without length"]
    assert len(find_inputs([crawl])) == 2


@pytest.mark.parametrize("line", ["crawl-data/../../secret", "/etc/passwd", "crawl-data/a?b"])
def test_a_list_cannot_lead_elsewhere(crawl_server, line):
    crawl_server.put(LISTING, gzip.compress(line.encode()))
    with pytest.raises(DecantError, match="below crawl-data"):
        find_inputs([f"cc://{NEW}"])


def test_no_network_is_reported_soon(crawl_server):
    crawl_server.shutdown(), crawl_server.server_close()
    with pytest.raises(DecantError, match=r"Connection refused\) \(tried 3 times"):
        find_inputs([f"cc://{NEW}"])


def test_local_input_loads_no_network_library(jsonl):
    script = (
        "import sys; from decant.formats.inputs import *; from decant.formats.reading import *\n"
        "list(read(split(find_inputs(sys.argv[1:])[0], 1)[0], ReadOptions(), ReadReport())); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, jsonl(["a"])], capture_output=True, text=True, check=True)
    assert not {"requests", "urllib3", "fsspec", "upath", "huggingface_hub"} & set(done.stdout.split())
