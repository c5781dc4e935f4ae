"""The server that a converter is told of. It is a real one, so any HTTP library can reach it."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any
from unittest.mock import patch

import httpx

_HOST = "127.0.0.1"


class Mock(ThreadingHTTPServer):
    """Keeps what it is sent, and answers every request with an empty JSON object."""

    def __init__(self) -> None:
        super().__init__((_HOST, 0), _Handler)
        self.origin = f"http://{_HOST}:{self.server_port}"
        self.received: list[httpx.Request] = []
        self.blocked: list[str] = []
        """The other hosts that a converter tried to reach."""

    def handle_error(self, request: Any, client_address: Any) -> None:
        """What is not HTTP was not received, and is judged as a call that sent nothing."""

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Start a new record, and let this process connect to the mock and to nothing else."""
        self.received, self.blocked = [], []
        proxied = os.environ.get("no_proxy")
        os.environ["no_proxy"] = "*"
        try:
            with (
                patch.object(socket.socket, "connect", self._guarded(socket.socket.connect)),
                patch.object(socket.socket, "connect_ex", self._guarded(socket.socket.connect_ex)),
                patch.object(socket, "getaddrinfo", self._guarded_lookup(socket.getaddrinfo)),
            ):
                yield
        finally:
            os.environ.pop("no_proxy", None)
            os.environ.update({} if proxied is None else {"no_proxy": proxied})

    def _guarded(self, connect: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(connection: socket.socket, address: Any) -> Any:
            if isinstance(address, tuple):
                self._require_own(*address[:2])
            return connect(connection, address)

        return guarded

    def _guarded_lookup(self, look_up: Callable[..., Any]) -> Callable[..., Any]:
        def guarded(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
            self._require_own(host.decode() if isinstance(host, bytes) else host, port)
            return look_up(host, port, *args, **kwargs)

        return guarded

    def _require_own(self, host: object, port: object) -> None:
        if f"http://{host}:{port}" != self.origin:
            self.blocked.append(f"{host}:{port}")
            raise ConnectionRefusedError(f"{host}:{port} is not the mock, so it was not contacted")


@cache
def running_mock() -> Mock:
    """The one mock of this process."""
    mock = Mock()
    Thread(target=mock.serve_forever, name="toolspec mock", daemon=True).start()
    return mock


class _Handler(BaseHTTPRequestHandler):
    server: Mock

    def __getattr__(self, name: str) -> Callable[[], None]:
        """The base class looks for `do_GET` and its like, and a spec may name any method."""
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self._answer

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer(self) -> None:
        # `self.path` has lost any doubled slash at its start, which is a fault to be seen.
        target = self.requestline.split()[1].encode("latin-1").decode(errors="replace")
        headers = [
            (name.encode("latin-1"), value.encode("latin-1"))
            for name, value in self.headers.items()
            if name.lower() != "transfer-encoding"
        ]
        url, content = self.server.origin + target, b"".join(self._chunks())
        self.server.received.append(
            httpx.Request(self.command, url, headers=headers, content=content)
        )
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n"
            b"Connection: close\r\n\r\n" + (b"" if self.command == "HEAD" else b"{}")
        )

    def _chunks(self) -> Iterator[bytes]:
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            yield self.rfile.read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
