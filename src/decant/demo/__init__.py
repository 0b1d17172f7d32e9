"""The sample crawl: pages written for Decant, with something for every step of fineweb to do."""

import uuid
from pathlib import Path
from string import Template

from xxhash import xxh3_64_hexdigest

from decant.cache import cache_folder
from decant.formats.atomic import committed
from decant.recipes import yaml_text

_HERE = Path(__file__).parent


def sample_crawl() -> Path:
    """The pages as a WARC file in the cache."""
    site = Template((_HERE / "site.html").read_text(encoding="utf-8"))
    records = [warc_record("warcinfo", "", b"isPartOf: sample-crawl\r\n")]
    for page in yaml_text.parse((_HERE / "pages.yaml").read_bytes()):
        html = page.get("raw") or site.substitute(page)
        records.append(response_record(page["url"], html.encode(), page.get("status", "200 OK")))
    content = b"".join(records)
    path = cache_folder("demo", xxh3_64_hexdigest(content)) / "sample-crawl.warc"
    if not path.exists():
        with committed(path) as partial:
            partial.write_bytes(content)
    return path


def response_record(url: str, html: bytes, status: str = "200 OK") -> bytes:
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: {len(html)}\r\n\r\n"
    return warc_record("response", url, head.encode() + html)


def warc_record(kind: str, url: str, block: bytes) -> bytes:
    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, url)}>",
        "WARC-Date": "2025-01-01T00:00:00Z",
        "WARC-Target-URI": url,
        "Content-Type": "application/http; msgtype=response" if kind == "response" else "application/warc-fields",
        "WARC-Identified-Payload-Type": "text/html" if kind == "response" else "",
        "Content-Length": len(block),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value != "")
    return f"WARC/1.0\r\n{head}\r\n".encode() + block + b"\r\n\r\n"
