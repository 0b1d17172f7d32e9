"""Servers on loopback: a web server that can be told to misbehave, and S3."""

import gzip
import random
import re
import threading
import time
import uuid
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest

ERROR_PAGE = b"<!DOCTYPE html><title>Sorry</title><p>Please try again later."
PROSE = "the river and mill of that town have to be seen with care when spring water runs over its old stone"


class Request(NamedTuple):
    path: str
    query: str
    headers: Message
    time: float


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        path = unquote(address.path).lstrip("/")
        with server.lock:
            server.requests.append(Request(path, address.query, self.headers, time.monotonic()))
            fault = server.faults.pop(0) if server.faults and server.faulty in path else None
        if isinstance(fault, int):
            self.answer(fault, ERROR_PAGE)
        elif isinstance(fault, tuple):
            self.answer(*fault)
        elif fault == "page":
            self.answer(200, ERROR_PAGE)
        elif fault == "hang up":
            self.close_connection = True
        elif path in server.routes:
            self.answer(*server.routes[path](self))
        elif (server.root / path).is_file():
            self.send_file(server.root / path, fault)
        else:
            self.answer(404, ERROR_PAGE)

    def send_file(self, path, fault):
        status, size = 200, path.stat().st_size
        start, stop, headers = 0, size, {"ETag": f'"{path.stat().st_mtime_ns}-{size}"'}
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if asked and self.server.ranges and fault not in ("short", "cut without length"):
            status, start, stop = 206, int(asked[1]), min(size, int(asked[2] or size) + 1)
            if start >= size:
                return self.answer(416, b"", {"Content-Range": f"bytes */{size}"})
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
        length = stop - start
        if fault in ("cut", "stall", "short", "cut without length"):
            stop = start + length * 2 // 3
        if self.server.lengths and fault != "cut without length":
            headers["Content-Length"] = stop - start if fault == "short" else length
        self.start(status, headers)
        with path.open("rb") as file:
            file.seek(start)
            for at in range(start, stop, 1 << 16):
                data = file.read(min(1 << 16, stop - at))
                self.server.sent += len(data)
                self.wfile.write(data)
        if fault == "stall":
            self.rfile.read(1)
        self.close_connection = bool(fault) or not self.server.lengths

    def answer(self, status, body, headers=None):
        self.start(status, {"Content-Length": len(body)} | (headers or {}))
        self.wfile.write(body)

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    """Serves the folder `root` at `url`.

    Each request whose path contains `faulty` uses up one of `faults`: a status, a tuple of status, body and headers,
    "page" (an error page with status 200), "hang up", "cut", "stall", "cut without length", "short" (a cut body whose
    Content-Length agrees with it), or None for a sound answer.
    """

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.faults, self.faulty = [], ""
        self.ranges = self.lengths = True  # whether it honours Range, and sends Content-Length
        self.routes = {}  # a function of the handler for a path, which gives a tuple as above
        self.requests, self.sent = [], 0
        self.lock = threading.Lock()

    def put(self, name, data):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return f"{self.url}/{name}"

    def add_crawl(self, crawl="CC-MAIN-2025-13", files=2, pages=20):
        """WARC and WET files in Common Crawl's layout, each with `pages` distinct documents."""
        for kind, suffix in (("warc", "warc.gz"), ("wet", "warc.wet.gz")):
            names = [f"crawl-data/{crawl}/segments/0/{kind}/{crawl}-{number:05d}.{suffix}" for number in range(files)]
            for number, name in enumerate(names):
                self.put(name, archive(crawl, number, pages, kind))
            self.put(f"crawl-data/{crawl}/{kind}.paths.gz", gzip.compress("".join(f"{n}\n" for n in names).encode()))
        return f"cc://{crawl}"


def archive(crawl, number, pages, kind):
    def record(kind, url, block):
        head = (
            f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: 2025-03-15T10:00:00Z\r\nWARC-Target-URI: {url}\r\n"
            f"WARC-Record-ID: <urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, url)}>\r\nContent-Length: {len(block)}\r\n\r\n"
        )
        return gzip.compress(f"{head}{block}\r\n\r\n".encode(), 1, mtime=0)

    records = [record("warcinfo", "", f"isPartOf: {crawl}\r\n")]
    for page in range(pages):
        url = f"https://example.org/{crawl}/{number}/{page}"
        choose = random.Random(url).choices
        lines = [" ".join(choose(PROSE.split(), k=25)).capitalize() + "." for _ in range(8)]
        html = "<html><body><article>" + "".join(f"<p>{line}</p>" for line in lines) + "</article></body></html>"
        response = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{html}"
        records.append(
            record("response", url, response) if kind == "warc" else record("conversion", url, "\n".join(lines))
        )
    return b"".join(records)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setenv("DECANT_RETRY_PAUSE", "0.001")
    monkeypatch.setenv("DECANT_RETRY_SECONDS", "5")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def crawl_server(tmp_path_factory, monkeypatch, quick_retries):
    """An empty `WebServer`, which `cc://` stands for. `add_crawl()` fills it."""
    with WebServer(tmp_path_factory.mktemp("served")) as server:
        monkeypatch.setenv("DECANT_CC_BASE", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def s3_endpoint():
    pytest.importorskip("s3fs", reason="needs the s3 extra")
    moto = pytest.importorskip("moto.server", reason="needs moto[server]")
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_endpoint, monkeypatch, quick_retries):
    """The address of a new, empty bucket. The environment leads this process and its children to it."""
    import s3fs

    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-a-real-secret")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    s3fs.S3FileSystem.clear_instance_cache()
    bucket = f"bucket-{uuid.uuid4().hex[:12]}"
    s3fs.S3FileSystem().mkdir(bucket)
    return f"s3://{bucket}"
