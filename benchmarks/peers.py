"""Generates a spec's tools with one converter, and prints their count and compact size.

python benchmarks/peers.py toolspec|fastmcp|openapi-llm SPEC
"""

import json
import sys
from pathlib import Path
from typing import Any


def toolspec(path: Path) -> list[Any]:
    from pytest_toolspec import load

    return [definition["function"] for definition in load(path).definitions("openai")]


def fastmcp(path: Path) -> list[Any]:
    import asyncio

    import httpx2
    from fastmcp import FastMCP

    nowhere = httpx2.MockTransport(lambda request: httpx2.Response(204))
    client = httpx2.AsyncClient(base_url="https://api.example.test", transport=nowhere)
    server = FastMCP.from_openapi(json.loads(path.read_bytes()), client, validate_output=False)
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


if __name__ == "__main__":
    converters = {"toolspec": toolspec, "fastmcp": fastmcp, "openapi-llm": openapi_llm}
    tools = converters[sys.argv[1]](Path(sys.argv[2]))
    size = sum(len(json.dumps(tool, separators=(",", ":"))) for tool in tools)
    print(f"{len(tools):,} tools, {size / 1000:,.0f} kB")
