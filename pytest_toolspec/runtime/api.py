"""An API that tools call: its credentials, and a call to it as a job."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from urllib.parse import parse_qsl

import httpx

from pytest_toolspec.calls.casting import Call
from pytest_toolspec.calls.request import WireRequest, build_request
from pytest_toolspec.calls.security import Credentials
from pytest_toolspec.errors import CallRefused, Fault
from pytest_toolspec.runtime.results import Job
from pytest_toolspec.runtime.transfer import Client, Transfer, default_client
from pytest_toolspec.tools.credentials import classify
from pytest_toolspec.toolset import Toolset

_SECRET_NAME = re.compile(r"(?i)(?!.*idempoten).*(key|token|auth(?!or\b)|secret|sess|\bsid\b)")
_SHORTEST_SESSION = 16


class Api:
    def __init__(
        self,
        toolset: Toolset,
        credentials: Credentials | None,
        headers: Mapping[str, str] | None,
        server: str | None,
        client: Client | None,
    ) -> None:
        # Not copied: a caller renews a token by changing its own mapping.
        self._credentials = {} if credentials is None else credentials
        self._headers = {} if headers is None else headers
        self._server = server
        self._client = client
        declared = {each.name.lower() for tool in toolset for each in tool.all_credentials}
        self._is_secret = lru_cache(lambda name: name.lower() in declared or _sounds_secret(name))
        fixed = (
            (argument.wire_name, argument.value)
            for tool in toolset
            for argument in tool.arguments
            if argument.supplier == "fixed" and isinstance(argument.value, str)
        )
        self._fixed_secrets = {value for name, value in fixed if classify(name, {})}
        servers = [server] if server else {url for tool in toolset for url in tool.servers}
        for url in servers:
            self._fixed_secrets |= {*re.findall(r"^\w+://([^/@]+)@", url)}
            self._fixed_secrets |= {*self._secrets_among(parse_qsl(url.partition("?")[2]))}
        given = (credentials, headers, client)
        self.has_secrets = bool(self._fixed_secrets) or any(each is not None for each in given)

    def secrets(self) -> Iterator[str]:
        yield from self._fixed_secrets
        for secret in list(self._credentials.values()):
            if secret is not None:
                yield ":".join(secret) if isinstance(secret, tuple | list) else str(secret)
        yield from self._secrets_among(self._headers.items())
        if self._client is not None:
            yield from self._secrets_among(self._client.headers.multi_items())
            yield from self._secrets_among(self._client.params.multi_items())

    def prepare(self, call: Call) -> Job:
        """Raises CallRefused."""
        wire = build_request(
            call.tool,
            call.arguments,
            credentials=self._credentials,
            headers=self._headers,
            server=self._server,
        )
        client = self._client or default_client()
        try:
            request = _request(wire, client)
        except Exception:
            raise CallRefused(call.tool.name, [Fault("", "The URL is not valid.")]) from None
        if not request.url.host:
            problem = "The API has no server. Only the application can set one, with server=."
            raise CallRefused(call.tool.name, [Fault("", problem)])
        # What the model wrote is no secret, even under a name like `page_token`.
        own = {argument.wire_name.lower() for argument in call.tool.offered}
        transfer = Transfer(client, request, self.secrets, partial(self._secrets_sent, own))

        def identity() -> object:
            # What `auth` will add cannot be seen before the request is sent.
            return None if client.auth else (str(request.url), request.headers.raw, wire.content)

        return Job(transfer.attempt, identity)

    def _secrets_sent(self, own: set[str], request: httpx.Request) -> Iterator[str]:
        query = parse_qsl(request.url.query.decode()) if request.url.query else []
        return self._secrets_among([*request.headers.multi_items(), *query], own)

    def _secrets_among(
        self, pairs: Iterable[tuple[str, str]], ordinary: Iterable[str] = ()
    ) -> Iterator[str]:
        for name, value in pairs:
            if name.lower() == "cookie":
                for key, _, text in (part.strip().partition("=") for part in value.split(";")):
                    is_secret = self._is_secret(key) or len(text) >= _SHORTEST_SESSION
                    if is_secret and key.lower() not in ordinary:
                        yield text
            elif name.lower().partition("[")[0] not in ordinary and self._is_secret(name):
                yield str(value)


def _sounds_secret(name: str) -> bool:
    return bool(_SECRET_NAME.match(name) or classify(name, {}))


def _request(wire: WireRequest, client: Client) -> httpx.Request:
    request = client.build_request(
        wire.method, wire.url, headers=wire.headers, content=wire.content
    )
    if client.params and (query := wire.url.partition("?")[2]):
        # httpx puts a client's own parameters in place of the query.
        request.url = request.url.copy_with(query=f"{query}&{client.params}".encode())
    return request
