"""Generates a spec's tools with one converter, and prints their count or compact size.

python benchmarks/peers.py toolspec|fastmcp|fastmcp-unvalidated|openapi-llm SPEC [--size]
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any


def toolspec(path: Path) -> list[Any]:
    from pytest_toolspec import load

    return [definition["function"] for definition in load(path).definitions("openai")]


def fastmcp(path: Path, **options: Any) -> list[Any]:
    import asyncio

    import httpx2
    from fastmcp import FastMCP

    nowhere = httpx2.MockTransport(lambda request: httpx2.Response(204))
    client = httpx2.AsyncClient(base_url="https://api.example.test", transport=nowhere)
    server = FastMCP.from_openapi(json.loads(path.read_bytes()), client, **options)
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
        for tool in asyncio.run(server.list_tools())
    ]


def openapi_llm(path: Path) -> list[Any]:
    from openapi_llm.client.config import ClientConfig
    from openapi_llm.client.openapi import OpenAPIClient
    from openapi_llm.core.spec import OpenAPISpecification

    client = OpenAPIClient(ClientConfig(OpenAPISpecification(json.loads(path.read_bytes()))))
    return [definition["function"] for definition in client.tool_definitions]


def main() -> None:
    converters = {
        "toolspec": toolspec,
        "fastmcp": fastmcp,
        "fastmcp-unvalidated": partial(fastmcp, validate_output=False),
        "openapi-llm": openapi_llm,
    }
    tools = converters[sys.argv[1]](Path(sys.argv[2]))
    print(f"{len(tools):,} tools")
    if "--size" in sys.argv:
        size = sum(len(json.dumps(tool, separators=(",", ":"))) for tool in tools)
        print(f"{size / 1000:,.0f} kB")


if __name__ == "__main__":
    main()
