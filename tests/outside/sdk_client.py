"""Makes calls through the official MCP SDK: sdk_client.py CALLS_AS_JSON COMMAND..."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[2], args=sys.argv[3:], env=dict(os.environ))
    async with Client(server) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await client.call_tool(name, arguments) for name, arguments in json.loads(sys.argv[1])]
    print(json.dumps({"tools": tools, "results": [it.model_dump(mode="json", by_alias=True) for it in results]}))


asyncio.run(main())
