import json
import uuid

import pytest
from servers import archive

from decant.errors import DecantError, UsageError
from decant.formats.files import InputFile, whole
from decant.formats.inputs import find_inputs
from decant.formats.reading import ReadOptions, ReadReport, read
from decant.formats.storage import location

DATA = ["a/b/c.jsonl", "a/odd name+#%20.jsonl", "a/x.jsonl", "ab/y.json", "b[1]/z.jsonl", "top.jsonl"]
OTHERS = ["README.md", "a/_SUCCESS", ".git/config", "a/.hidden"]


@pytest.fixture(params=["s3", "memory"])
def store(request):
    return request.getfixturevalue("s3") if request.param == "s3" else f"memory://{uuid.uuid4().hex}"


def put(root, name, data=b'{"text": "a"}\n'):
    folder = location(root)
    if hasattr(folder, "fs"):
        folder.fs.pipe_file(f"{folder.path.rstrip('/')}/{name}", data)
    else:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def test_folders_and_globs_mean_what_they_mean_locally(store, tmp_path, read_all):
    for name in DATA + OTHERS:
        put(store, name), put(tmp_path, name)
    assert [file.name for file in find_inputs([store])] == DATA
    for tails in ("", "/", "/a", "/a/", "/a*", "/**/*.jsonl", "/*/?.json*", "/b[1]", "/top.jsonl", "/a/b /ab /a/x*"):
        assert read_all(*(store + tail for tail in tails.split(" "))) == read_all(
            *(f"file://{tmp_path}{tail}" for tail in tails.split(" "))
        )


def test_an_output_folder_means_its_kept_documents(store):
    put(store, "out/data/default/0.parquet"), put(store, "out/removed/0.parquet"), put(store, "out/report.html")
    put(store, "out/run.json", json.dumps({"format_version": 1, "complete": True}).encode())
    assert [file.name for file in find_inputs([f"{store}/out"])] == ["data/default/0.parquet"]
    assert [file.name for file in find_inputs([f"{store}/o*"])] == ["out/data/default/0.parquet"]
    put(store, "out/run.json", json.dumps({"format_version": 1, "complete": False}).encode())
    with pytest.raises(UsageError, match="has not finished"):
        find_inputs([store])


def test_pieces_give_the_local_rows(store, tmp_path, read_all):
    for root in (store, tmp_path):
        put(root, "a.warc.gz", archive("CC-MAIN-2025-13", 0, 1000, "warc")), put(root, "empty", b"")
    assert read_all(store, target=200_000) == read_all(tmp_path)


def test_a_file_that_changes_is_refused(store):
    put(store, "a")
    (file,) = find_inputs([store])
    assert file.public() == find_inputs([f"{store}/a"])[0].public()
    put(store, "a", b'{"text": "b"}\n')
    with pytest.raises(DecantError, match="changed during the run"):
        list(read(whole(file), ReadOptions(), ReadReport()))
        file.check_unchanged()


def test_wrong_addresses_name_the_cause(store):
    put(store, "README.md")
    for tail, cause in (("/missing", "does not exist"), ("x/a", "does not exist"), ("/*.gz", "no data files")):
        with pytest.raises(UsageError, match=cause):
            find_inputs([store + tail])
    with pytest.raises(UsageError, match="No storage is known"):
        find_inputs(["nowhere://a/b"])


def test_s3_takes_no_request_for_each_file_and_one_for_a_piece(s3, caplog):
    for number in range(30):
        put(s3, f"in/{number}/a.jsonl")
    put(s3, "in/a.jsonl", (b'{"text": "' + b"a" * 10_000 + b'"}\n') * 2000)
    with caplog.at_level("DEBUG", "s3fs"):
        files = find_inputs([f"{s3}/in"])
        assert len(files) == 31 and caplog.text.count("CALL: ") <= 3
        caplog.clear()
        assert sum(map(len, read(whole(files[-1]), ReadOptions(), ReadReport()))) == 2000
        files[-1].check_unchanged()
        assert caplog.text.count("CALL: ") == 1


def test_s3_is_read_through_faults(s3, crawl_server, monkeypatch):
    import s3fs

    data = archive("CC-MAIN-2025-13", 0, 1000, "warc")
    crawl_server.put("bucket/a.gz", data)
    monkeypatch.setenv("AWS_ENDPOINT_URL", crawl_server.url)
    s3fs.S3FileSystem.clear_instance_cache()
    slow_down = (503, b"<Error><Code>SlowDown</Code><Message>Please wait</Message></Error>")
    crawl_server.faults = [slow_down, 500, "hang up", "page", "cut", 429, "short", "cut"]
    file, report = InputFile("s3://bucket/a.gz", "a.gz", len(data)), ReadReport()
    assert sum(map(len, read(whole(file), ReadOptions(), report))) == 1000
    assert not report.damage and len(crawl_server.requests) == 9
    crawl_server.faults = [(403, b"<Error><Code>AccessDenied</Code></Error>")]
    with pytest.raises(DecantError, match="403 Forbidden"):
        list(read(whole(file), ReadOptions(), report))


def test_keys_in_an_s3_address_are_refused_unshown(s3):
    for login in ("id:hidden@", "id:a/hidden@"):
        with pytest.raises(UsageError) as caught:
            find_inputs([s3.replace("://", f"://{login}")])
        assert "hidden" not in str(caught.value)
