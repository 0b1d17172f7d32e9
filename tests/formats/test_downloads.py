import hashlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from decant.errors import DecantError, UsageError
from decant.formats.downloads import fetch, locate, provenance, sha256

MODEL = b"weights " * 1000
SHA256 = hashlib.sha256(MODEL).hexdigest()
OPTION = "language.model"
BUSY = (503, b"busy", 4)
CUT = (200, MODEL[:100], len(MODEL))
ERROR_PAGE = (200, b"\n<!DOCTYPE html><p>Sign in", 26)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        status, body, length = self.server.answers.pop(0) if self.server.answers else (200, MODEL, len(MODEL))
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch, quick_retries):
    monkeypatch.setenv("DECANT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests = [], 0
        server.url = f"http://127.0.0.1:{server.server_port}/model.bin"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def cached_files(tmp_path):
    return [path for path in (tmp_path / "cache" / "downloads").iterdir() if path.suffix != ".lock"]


def test_concurrent_runs_download_once(server):
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: fetch(server.url, OPTION, digest=f"sha256:{SHA256}"), range(4)))
    assert paths == {locate(server.url, OPTION)}
    assert provenance(server.url, *paths) == {"source": server.url, "sha256": SHA256}
    assert server.requests == 1


def test_a_warm_cache_needs_no_request_and_no_http_client(server):
    fetch(server.url, OPTION)
    script = f"import sys, decant.formats.downloads as d; d.fetch('{server.url}', ''); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pooch", "requests", "huggingface_hub"} & set(modules)
    assert server.requests == 1


def test_patience_with_a_flaky_server(server):
    server.answers = [BUSY, CUT, ERROR_PAGE, (200, b"", 0)]
    assert fetch(server.url, OPTION).read_bytes() == MODEL


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [(BUSY, "503", 6), (CUT, "IncompleteRead", 6), (ERROR_PAGE, "a web page", 6), ((404, b"", 0), "404", 1)],
)
def test_a_failure_names_the_ways_out_and_caches_nothing(server, tmp_path, answer, cause, requests):
    server.answers = [answer] * 6
    with pytest.raises(DecantError, match=rf"(?s){cause}.*--set language.model=PATH.*decant fetch.*--embedded"):
        fetch(server.url, OPTION)
    assert server.requests == requests
    assert cached_files(tmp_path) == []


def test_a_wrong_digest_or_a_failed_check_is_not_cached(server, tmp_path):
    def refuse(path):
        raise UsageError(f"{path} is no model")

    with pytest.raises(DecantError, match="its md5 is"):
        fetch(server.url, OPTION, digest="md5:" + "0" * 32)
    with pytest.raises(DecantError, match="what the server sent is no model"):
        fetch(server.url, OPTION, check=refuse)
    assert cached_files(tmp_path) == []


def test_credentials_are_not_shown(server, capsys):
    source = server.url.replace("://", "://me:secret@") + "?key=secret"
    server.answers = [(403, b"", 0)]
    with pytest.raises(DecantError) as caught:
        fetch(source, OPTION)
    assert "secret" not in repr([caught.value, provenance(source, fetch(source, OPTION)), capsys.readouterr()])


def test_locate_never_downloads(server):
    with pytest.raises(DecantError, match="has not been downloaded"):
        locate(server.url, OPTION)
    assert server.requests == 0


def test_local_paths(tmp_path):
    assert fetch(str(tmp_path), OPTION) == tmp_path
    for missing in (str(tmp_path / "missing"), ""):
        with pytest.raises(UsageError, match=r"language\.model: .* does not exist"):
            fetch(missing, OPTION)


def test_a_hub_address_names_a_file():
    with pytest.raises(DecantError, match="owner/repo/file"):
        fetch("hf://owner/repo", OPTION)


def test_a_list_may_lie_in_a_data_set_on_the_hub(tmp_path, monkeypatch):
    def download(repo, name, repo_type, **_):
        (tmp_path / "list").write_text(f"{repo_type} {repo} {name}")
        return tmp_path / "list"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert fetch("hf://datasets/owner/repo/a/b.txt", OPTION).read_text() == "dataset owner/repo a/b.txt"


def test_a_digest_is_remembered_until_the_file_changes(tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_bytes(MODEL)
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert sha256(path) == SHA256
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert sha256(path) == SHA256
    path.write_bytes(MODEL.upper())
    os.utime(path, (1, 1))
    assert sha256(path) == hashlib.sha256(MODEL.upper()).hexdigest()
