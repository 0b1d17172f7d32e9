"""One model on a server that speaks OpenAI's chat protocol. The key is known here and nowhere else."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from xxhash import xxh3_128_hexdigest

from decant.errors import DecantError, UsageError, missing_extra

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
DEFAULT_REQUEST = {"temperature": 0, "max_tokens": 512}

_LENGTH_LIMITS = ("max_tokens", "max_completion_tokens")
_ABOUT_ONE_TEXT = (400, 413, 422)  # too long for the model, or stopped by a content filter
_WORTH_REPEATING = (408, 409, 429)
_CONNECT_SECONDS = 10
_SHORTEST_SECRET = 8  # local servers take "x" or "EMPTY", which would be struck from every answer


@dataclass(frozen=True)
class Answer:
    text: str
    cut: bool  # by the limit on its length


class UnansweredError(DecantError):
    """One request failed, and others may yet succeed."""


class RefusedError(UnansweredError):
    """The server will not take this request, however often it is sent."""


class Annotator:
    def __init__(
        self, model: str, base_url: str, key: str, request: Mapping[str, Any], *, retries: int, timeout: float
    ) -> None:
        try:
            import openai
        except ImportError:
            raise missing_extra("decant annotate", "annotate") from None
        if reserved := sorted({"model", "messages", "stream"} & request.keys()):
            raise UsageError(f"--request cannot set '{reserved[0]}'.")
        self.model, self.base_url, self._key = model, _checked_address(base_url), key
        self._request = {name: value for name, value in (DEFAULT_REQUEST | dict(request)).items() if value is not None}
        # A redirect would take the text to an address that the user did not name.
        self._http = openai.DefaultHttpxClient(follow_redirects=False)
        self._client = openai.OpenAI(
            base_url=self.base_url,
            api_key=key or "none",
            max_retries=retries,
            timeout=openai.Timeout(timeout, connect=_CONNECT_SECONDS),
            http_client=self._http,
        )

    def close(self) -> None:
        self._client.close()

    def check_reachable(self) -> None:
        """Any reply will do. Without this, a wrong address would use up all the retries first."""
        try:
            self._http.head(self.base_url, timeout=_CONNECT_SECONDS)
        except Exception as error:  # of the client's HTTP library, which differs between its releases
            if type(error).__name__.startswith("Connect"):
                raise DecantError(f"Cannot reach {self.base_url}: {error}. Is the server running?") from None

    def digests(self, prompt: str) -> tuple[str, str]:
        """Names for a whole answer, which holds under any limit on length, and for one that this limit has cut."""
        unlimited = {name: value for name, value in self._request.items() if name not in _LENGTH_LIMITS}
        whole, cut = (json.dumps([self.model, prompt, each], sort_keys=True) for each in (unlimited, self._request))
        return xxh3_128_hexdigest(whole.encode()), xxh3_128_hexdigest(cut.encode())

    def ask(self, prompt: str) -> Answer:
        """The client backs off and retries by itself, and obeys Retry-After."""
        import openai

        try:
            reply = self._client.chat.completions.create(
                model=self.model, messages=[{"role": "user", "content": prompt}], extra_body=self._request
            )
            choice = reply.choices[0]
            # JSON can carry half a surrogate pair, which no table can hold.
            text = (choice.message.content or "").encode(errors="replace").decode()
            return Answer(self._without_key(text), choice.finish_reason == "length")
        except openai.APIStatusError as error:
            failure = self._status_error(error.status_code, error.response.text)
        except openai.APIConnectionError as error:
            failure = UnansweredError(f"{self.base_url} did not answer: {error}")
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            failure = UnansweredError(f"{self.base_url} sent something that is no chat completion.")
        raise failure  # outside the handlers, so that it holds no reference to the request and its headers

    def _status_error(self, status: int, body: str) -> DecantError:
        # Servers quote a key that they refuse, whole or in part.
        said = "" if status == 401 else " ".join(self._without_key(body).split())[:300].rstrip(".")
        message = f"{self.base_url} answered {status} for {self.model}{said and ': '}{said}."
        if status in _ABOUT_ONE_TEXT:
            return RefusedError(message)
        if status in _WORTH_REPEATING or status >= 500:
            return UnansweredError(message)
        if status in (401, 403):
            return DecantError(f"{message} Put the right key in {DEFAULT_KEY_VARIABLE}, or see --api-key-env.")
        return DecantError(f"{message} Check --model, and --base-url, which usually ends in /v1.")

    def _without_key(self, text: str) -> str:
        if len(self._key) >= _SHORTEST_SECRET:
            for spelling in (self._key, self._key.replace("/", r"\/")):
                text = text.replace(spelling, "[key]")
        return text


def key_from(variable: str, *, required: bool) -> str:
    """No message quotes the variable's name, as users put the key itself there."""
    key = os.environ.get(variable, "").strip() if variable else ""
    if required and variable and not key:
        raise UsageError("--api-key-env takes the name of an environment variable that is set, not the key itself.")
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError("The API key has a space, a line break or a character beyond ASCII in it.")
    return key


def _checked_address(base_url: str) -> str:
    try:
        parts = urlsplit(base_url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError("--base-url takes an address such as http://localhost:8000/v1, with no key or query in it.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")
