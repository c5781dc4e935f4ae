"""Choosing which of the caller's credentials a request carries."""

import base64
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from pytest_toolspec.spec.model import Credential
from pytest_toolspec.tools.model import Tool

Secret: TypeAlias = str | tuple[str, str]
"""A key or token; for basic authentication `"user:password"` or `(user, password)`."""
Credentials: TypeAlias = Mapping[str, Secret]


def secrets_to_send(tool: Tool, supplied: Credentials) -> Iterator[tuple[Credential, str]]:
    """Each with its value as sent. Of the alternatives, the first that is complete is used.

    An empty one is not supplied: that is what an unset variable gives.
    """

    def coverage(group: tuple[Credential, ...]) -> tuple[bool, bool]:
        given = [bool(supplied.get(credential.key)) for credential in group]
        return any(given), all(given)

    for credential in (*tool.credentials, *max(tool.security, key=coverage, default=())):
        if secret := supplied.get(credential.key):
            yield credential, _as_sent(credential, secret)


def _as_sent(credential: Credential, secret: Secret) -> str:
    # A token read from a file often ends in a line break.
    text = ":".join(secret) if isinstance(secret, tuple | list) else str(secret).strip("\r\n")
    scheme = credential.http_scheme
    if scheme is None or (
        isinstance(secret, str) and text.lower().startswith(f"{scheme.lower()} ")
    ):
        return text
    if scheme == "Basic":
        # With no colon it is a user with an empty password, as API keys in basic are.
        text = base64.b64encode((text if ":" in text else f"{text}:").encode()).decode()
    return f"{scheme} {text}"
