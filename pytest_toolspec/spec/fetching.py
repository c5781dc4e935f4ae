"""Reading a spec file over HTTP."""

import time
from collections.abc import Callable

import httpx

from pytest_toolspec import limits
from pytest_toolspec.errors import SpecError

_SECONDS = 60
_REDIRECTS = 5


def fetch(url: str, label: str, may_visit: Callable[[str], bool]) -> tuple[bytes, str]:
    """The bytes at `url`, and the URL that served them. `may_visit` approves each redirect."""
    deadline = time.monotonic() + _SECONDS
    try:
        with httpx.Client(timeout=_SECONDS / 4) as client:
            for _ in range(_REDIRECTS + 1):
                with client.stream("GET", url) as response:
                    if response.next_request is None:
                        return _content(response, label, deadline), url
                    moved = response.next_request.url
                if not may_visit(url := str(moved)):
                    raise SpecError(f"redirects to {moved.host}, which allow_hosts lacks", label)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise SpecError(f"cannot be fetched: {error}", label) from None
    raise SpecError(f"redirects more than {_REDIRECTS} times", label)


def _content(response: httpx.Response, label: str, deadline: float) -> bytes:
    if not response.is_success:
        raise SpecError(f"cannot be fetched: HTTP {response.status_code}", label)
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > limits.FILE_BYTES:
            raise SpecError(f"is past the size limit of {limits.FILE_BYTES >> 20} MiB", label)
        if time.monotonic() > deadline:
            raise SpecError(f"did not arrive within {_SECONDS} seconds", label)
    return bytes(data)
