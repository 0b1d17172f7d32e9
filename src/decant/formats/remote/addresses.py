"""Addresses as the user gives them, and as a run may show them."""

import re
from urllib.parse import urlsplit

from decant.errors import UsageError
from decant.formats.storage import protocol, without_secrets

_WEB_TAIL = re.compile(r"[?#].*", re.DOTALL)
_QUERY = re.compile(r"\?[\w-]+=.*", re.DOTALL)  # elsewhere than on the web, a lone ? is a wildcard


def is_web(address: str) -> bool:
    return protocol(address) in ("http", "https")


def split_query(address: str) -> tuple[str, str]:
    tail = (_WEB_TAIL if is_web(address) else _QUERY).search(address) if "://" in address else None
    return (address[: tail.start()], tail[0]) if tail else (address, "")


def public_address(address: str) -> str:
    return without_secrets(split_query(address)[0]) if "://" in address else address


def site_of(address: str) -> str:
    """The host or bucket, as a folder's name. It refuses an address whose password cannot be told from the rest."""
    try:
        parts = urlsplit(address)
        host, port = parts.hostname or ("" if is_web(address) else parts.scheme), parts.port
    except ValueError:
        host = ""
    if not host or any(map(str.isspace, parts.netloc)):
        raise UsageError(
            f"An address that starts with {protocol(address)}:// is malformed. "
            "In a user name or password, write characters like / ? # and spaces as %2F %3F %23 and %20."
        )
    return f"{host}_{port}" if port else host
