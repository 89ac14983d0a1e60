"""Makes calls through the official MCP SDK: sdk_client.py MODE CALLS_AS_JSON COMMAND...

MODE is `auto`, `legacy` or a revision, as the SDK takes it.
"""

from __future__ import annotations

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main() -> None:
    mode, calls, program, *arguments = sys.argv[1:]
    reports: list[str | None] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        reports.append(message)

    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        revision = client.protocol_version
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await client.call_tool(name, given, progress_callback=note) for name, given in json.loads(calls)]
    dumped = [result.model_dump(mode="json", by_alias=True) for result in results]
    print(json.dumps({"revision": revision, "tools": tools, "results": dumped, "progress": reports}))


asyncio.run(main())
