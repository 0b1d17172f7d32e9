import json
import os
import subprocess
import sys
from functools import partial
from urllib.parse import parse_qs, urlsplit

import pytest
from huggingface_hub import constants

from decant.errors import UsageError
from decant.formats.inputs import find_inputs

COMMIT, REPO = "c0ffee" * 6 + "abcd", "hf://datasets/owner/web"
FILES = ["data/a/0.jsonl", "data/a/1.jsonl", "data/b/0.jsonl", "sample/10BT/0 x.jsonl", "sample/10BT/test.jsonl"]
CONFIGS = [
    {"config_name": "default", "data_files": [{"split": "train", "path": "data/*/*"}]},
    {"config_name": "a", "data_dir": "data/a"},
    {"config_name": "firsts", "data_files": ["./data/a/0.jsonl", "**/b/0.*"]},
    {
        "config_name": "sample-10BT",
        "data_files": [{"split": "train", "path": ["sample/10BT/0*"]}, {"split": "test", "path": "sample/*/test*"}],
    },
]


def tree(hub, folder, handler):
    """Pages of two entries, linked as the hub links them."""
    query = parse_qs(urlsplit(handler.path).query)
    deep, start = query["recursive"][0].lower() == "true", int(query.get("cursor", [0])[0])
    root = hub.root / "cdn"
    entries = [
        {"type": "file" if path.is_file() else "directory", "path": str(path.relative_to(root)), "oid": "0"}
        | {"size": path.stat().st_size}
        for path in sorted((root / folder).glob("**/*" if deep else "*"))
    ]
    following = f'<{hub.url}{urlsplit(handler.path).path}?recursive={deep}&cursor={start + 2}>; rel="next"'
    return 200, json.dumps(entries[start : start + 2]).encode(), {"Link": following} if entries[start + 2 :] else {}


@pytest.fixture
def hub(crawl_server, monkeypatch, tmp_path):
    """The routes that huggingface_hub calls. Files are redirected to another host, as on the hub."""
    hub, api = crawl_server, "api/datasets/owner/web"
    hub.card = {"configs": CONFIGS}
    for name in [*FILES, "README.md", ".gitattributes", "data/a/README.md"]:
        there = hub.put(f"cdn/{name}", json.dumps({"text": name}).encode()).replace("127.0.0.1", "localhost")
        hub.routes[f"datasets/owner/web/resolve/{COMMIT}/{name}"] = lambda _, there=there: (
            302,
            b"",
            {"Location": there},
        )
    for revision in ("main", "refs/pr/1", "v/1", COMMIT):
        hub.routes[f"{api}/revision/{revision}"] = lambda _: (
            200,
            json.dumps({"id": "owner/web", "sha": COMMIT, "cardData": hub.card}).encode(),
        )
    for folder in ("", "data", "data/a", "data/b", "sample", "sample/10BT"):
        hub.routes[f"{api}/tree/{COMMIT}/{folder}".rstrip("/")] = partial(tree, hub, folder)
    hub.routes[f"{api}/tree/{COMMIT}/sample-10B"] = lambda _: (404, b"", {"X-Error-Code": "EntryNotFound"})
    settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_secret", "HF_HOME": tmp_path, "no_proxy": "127.0.0.1,localhost"}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    # The library has read HF_ENDPOINT already.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    return hub


@pytest.mark.parametrize(
    ("tail", "numbers"),
    [
        ("", [0, 1, 2]),
        ("/sample-10BT", [3, 4]),
        ("@refs/pr/1/sample-10BT/train", [3]),
        ("@v%2F1/a", [0, 1]),
        (f"@{COMMIT}/firsts", [0, 2]),
        ("/sample/10BT/", [3, 4]),
        ("/data/*/0.jsonl", [0, 2]),
        ("/**", [0, 1, 2, 3, 4]),
        ("/data/b/0.jsonl", [2]),
    ],
)
def test_configurations_folders_and_globs_are_pinned(hub, read_all, tail, numbers):
    names = [FILES[number] for number in numbers]
    assert [(file.name, file.path) for file in find_inputs([REPO + tail])] == [
        (name, f"{REPO}@{COMMIT}/{name}") for name in names
    ]
    assert not any("resolve" in request.path for request in hub.requests)
    assert [row["text"] for row in read_all(REPO + tail)[0]] == names


def test_the_token_goes_to_the_hub_alone(hub, read_all):
    hub.faults = [503, 429, "hang up", "page"]
    read_all(f"{REPO}/a")
    for request in hub.requests:
        assert request.headers.get("Authorization") == (None if "cdn" in request.path else "Bearer hf_secret")


def test_a_data_set_without_configurations_is_all_its_data(hub):
    hub.card = None
    script = f"from decant.formats.inputs import *; print([file.name for file in find_inputs(['{REPO}'])])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ).strip() == str(FILES)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (f"{REPO}/sample-10B", "Did you mean 'sample-10BT'"),
        (REPO, "several configurations.*a, firsts, sample-10BT"),
        (f"{REPO}@nothing", "Check the name and revision"),
        (f"{REPO}/data/*.csv", "no data files"),
        ("hf://owner/web", "hf://datasets/OWNER/NAME"),
    ],
)
def test_wrong_addresses_name_the_cause(hub, address, cause):
    hub.card = {"configs": CONFIGS[1:]}
    with pytest.raises(UsageError, match=cause):
        find_inputs([address])
