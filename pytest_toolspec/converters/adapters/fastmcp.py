"""FastMCP's `from_openapi`, with the credentials on its HTTP client as its manual has them."""

import httpx2
from fastmcp import FastMCP
from fastmcp.exceptions import FastMCPError

from pytest_toolspec.converters.protocol import Api
from pytest_toolspec.values import JsonObject


class FastMcp:
    target = "mcp"
    refusals = (FastMCPError,)

    def __init__(self, api: Api) -> None:
        # The mock speaks plain HTTP, and loading certificates takes longer than a small spec does.
        self._client = httpx2.AsyncClient(
            base_url=api.server, headers=api.headers, params=api.params, verify=False
        )
        # The mock's answers do not follow the spec's response schemas.
        self._server = FastMCP.from_openapi(api.spec, self._client, validate_output=False)

    async def definitions(self) -> list[JsonObject]:
        tools = (tool.to_mcp_tool() for tool in await self._server.list_tools())
        return [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]

    async def call(self, name: str, arguments: JsonObject) -> object:
        return (await self._server.call_tool(name, arguments)).content

    async def close(self) -> None:
        await self._client.aclose()
