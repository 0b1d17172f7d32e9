"""Which network errors are worth another try, and how long to wait before it."""

import json
import logging
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from errno import EDQUOT, EHOSTUNREACH, EISDIR, ENETUNREACH, ENOSPC, EROFS
from typing import TypeVar

from decant.errors import DecantError, UsageError
from decant.formats.storage import without_secrets

T = TypeVar("T")

FEW_TRIES = 6  # for a fault that could as well be there to stay
_TRIES_WHEN_OFFLINE = 3
_LONGEST_PAUSE = 60  # as a multiple of the first
_PAUSE_WORTH_TELLING = 4
_NETWORK_PACKAGES = ("aiohttp", "http", "httpcore", "httpcore2", "httpx", "httpx2", "urllib3")
_WEB_PAGE = (b"<!doctype", b"<html", b"<head", b"<body", b"<?xml", b"<!--", b"<h1", b"<title")


class Fault(Exception):
    """Why one attempt failed, in words that hold no credentials."""

    def __init__(self, cause: str, *, tries: int | None = None, status: int | None = None, wait: float = 0) -> None:
        super().__init__(cause)
        self.tries = tries  # None for as many as there is time for
        self.status = status
        self.wait = wait  # seconds that the server asked for


class RefusedError(UsageError):
    """The server has no such file, or does not give it to us."""


class Patience:
    """Pauses that double, with jitter. While `planning`, someone waits at the terminal and may have mistyped."""

    def __init__(
        self,
        task: str,
        *,
        planning: bool = False,
        tries: int | None = None,
        sleep: Callable[[float], object] | None = None,
    ) -> None:
        self._tries = tries
        self._task, self._planning, self._sleep = task, planning, sleep or time.sleep
        self._first_pause = _seconds("DECANT_RETRY_PAUSE", 1)
        self._limit = _seconds("DECANT_RETRY_SECONDS", 1200)
        self._failures: Counter[str] = Counter()
        self._since = 0.0

    def reset(self) -> None:
        """There has been progress."""
        self._failures.clear()

    def wait(self, error: Exception) -> None:
        """Return when it is time for the next attempt, or raise a DecantError if there is to be none."""
        if isinstance(error, DecantError):
            raise error
        fault = _as_fault(error, self._planning)
        self._since = self._since if self._failures else time.monotonic()
        pause = (
            self._first_pause * min(2 ** self._failures.total(), _LONGEST_PAUSE) * random.SystemRandom().uniform(1, 1.5)
        )
        pause = max(pause, fault.wait)
        self._failures[str(fault)] += 1
        out_of_tries = fault.tries is not None and self._failures[str(fault)] >= fault.tries
        # Errors are raised from None, as those of the libraries quote whole addresses.
        if (
            out_of_tries
            or self._failures.total() == self._tries
            or time.monotonic() + pause > self._since + self._limit
        ):
            tried = f" (tried {self._failures.total()} times)" if self._failures.total() > 1 else ""
            refused = self._planning and fault.status in (401, 403, 404, 410)
            raise (RefusedError if refused else DecantError)(f"Could not {self._task}: {fault}{tried}.") from None
        if pause >= _PAUSE_WORTH_TELLING:
            logging.getLogger("decant").warning("Could not %s: %s. Trying again in %.0f s.", self._task, fault, pause)
        self._sleep(pause)


def patiently(task: str, attempt: Callable[[], T], *, planning: bool = True, tries: int | None = None) -> T:
    patience = Patience(task, planning=planning, tries=tries)
    while True:
        try:
            return attempt()
        except Exception as error:  # the network libraries share no base class
            patience.wait(error)


def is_web_page(head: bytes) -> bool:
    return head[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(_WEB_PAGE)


def status_fault(status: int, retry_after: str | None = None) -> Fault:
    from http.client import responses

    passes = status in (408, 425, 429) or (status >= 500 and status != 501)
    cause = f"the server answered {status} {responses.get(status, '')}".strip()
    wait = _retry_after(retry_after or "")
    cause += f" and asked for a pause of {wait:.0f} s" if wait else ""
    return Fault(cause, tries=None if passes else 1, status=status, wait=wait)


def _as_fault(error: Exception, planning: bool) -> Fault:
    import socket
    import ssl

    causes = list(_causes(error))
    for cause in causes:
        if fault := cause if isinstance(cause, Fault) else _answered(cause):
            return fault
    if type(error) is FileNotFoundError:  # The hub has a subclass for when it cannot be reached.
        return Fault("there is no such file", tries=1, status=404)
    if isinstance(error, json.JSONDecodeError):
        return Fault("the server's answer is not JSON", tries=FEW_TRIES)
    if isinstance(error, PermissionError):
        return Fault("permission is denied", tries=1, status=403)
    inner = next((cause for cause in reversed(causes) if getattr(cause, "strerror", None)), causes[-1])
    words = getattr(inner, "strerror", None) or type(inner).__name__
    number = getattr(inner, "errno", None)
    if isinstance(inner, ssl.SSLCertVerificationError) or number in (EDQUOT, EISDIR, ENOSPC, EROFS):
        return Fault(words, tries=1)
    if type(inner).__name__ == "OfflineModeIsEnabled" or not any(map(_of_the_network, causes)):
        return Fault(without_secrets(str(error)).strip().partition("\n")[0].rstrip(".") or words, tries=1)
    offline = isinstance(inner, socket.gaierror | ConnectionRefusedError) or number in (EHOSTUNREACH, ENETUNREACH)
    tries = _TRIES_WHEN_OFFLINE if offline else FEW_TRIES
    return Fault(f"the connection failed ({words})", tries=tries if planning else None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _of_the_network(error: BaseException) -> bool:
    if isinstance(error, ValueError):  # a malformed address, whatever else it derives from
        return False
    return isinstance(error, OSError | EOFError) or type(error).__module__.partition(".")[0] in _NETWORK_PACKAGES


def _answered(error: BaseException) -> Fault | None:
    """The status in an error of botocore, requests or httpx."""
    response = getattr(error, "response", None)
    if isinstance(response, dict) and (answer := response.get("ResponseMetadata", {})).get("HTTPStatusCode"):
        return status_fault(answer["HTTPStatusCode"], answer.get("HTTPHeaders", {}).get("retry-after"))
    if status := getattr(response, "status_code", None):
        return status_fault(status, getattr(response, "headers", {}).get("Retry-After"))
    return None


def _retry_after(header: str) -> float:
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError, OverflowError):
        date = parsedate_tz(header)
        return max(0, mktime_tz(date) - time.time() if date else float(header))
    return 0


def _seconds(variable: str, default: float) -> float:
    with suppress(ValueError):
        if (seconds := float(os.environ.get(variable) or default)) >= 0:
            return seconds
    raise UsageError(f"{variable} must be a number of seconds, not '{os.environ[variable]}'.")
