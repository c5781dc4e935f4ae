"""A small API for the runtime's tests, on a mock transport or a loopback server."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from pytest_toolspec import load
from pytest_toolspec.runtime import Engine
from tests.support import document, parameter, record

KEY = "k3y/with+odd=chars&more 0123"
SCHEMES = {
    "Header": {"type": "apiKey", "in": "header", "name": "X-Shop"},
    "Query": {"type": "apiKey", "in": "query", "name": "shop"},
    "Cookie": {"type": "apiKey", "in": "cookie", "name": "visit"},
    "Bearer": {"type": "http", "scheme": "bearer"},
    "Basic": {"type": "http", "scheme": "basic"},
}


def operation(name, *parameters, body=None):
    described = {"operationId": name, "summary": f"Do {name}", "parameters": list(parameters)}
    content = {"application/json": {"schema": body}}
    return (
        {**described, "requestBody": {"required": True, "content": content}} if body else described
    )


def shop(**settings):
    order_id = parameter("id", "integer", "path")
    note = {"type": "string", "nullable": True}
    paths = {
        "/orders": {
            "get": operation("listOrders", parameter("q"), parameter("page_token")),
            "post": operation("createOrder", body=record(["item"], item="string", note=note)),
        },
        "/orders/{id}": {
            "get": operation("getOrder", order_id),
            "patch": operation("updateOrder", order_id, body=record(item="string", note=note)),
            "delete": operation("deleteOrder", order_id),
        },
    }
    security = [{name: []} for name in SCHEMES]
    return load(
        document(paths, components={"securitySchemes": SCHEMES}, security=security), **settings
    )


class Mock:
    """Answers with each of `answers` in turn, and then with the last. Keeps the requests."""

    def __init__(self, *answers):
        self.answers = list(answers or [{}])
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, int):
            return httpx.Response(answer)
        return answer if isinstance(answer, httpx.Response) else httpx.Response(200, json=answer)

    def client(self, kind=httpx.Client, **options):
        return kind(transport=httpx.MockTransport(self), **options)

    def engine(self, target="openai", **options):
        return Engine(shop(), target, client=self.client(), **options)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.behave(self)

    do_GET = do_POST = do_DELETE = serve  # noqa: N815

    def answer(self, value, status=200, media_type="application/json"):
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


@contextmanager
def serving(behave):
    """The URL of a loopback server that hands each request to `behave`."""
    kind = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 512})
    with kind(("127.0.0.1", 0), Handler) as server:
        server.behave = behave
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
