"""A server of the official MCP SDK over HTTP: sdk_server.py PORT [ONLY_REVISION]"""

import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

server = MCPServer("shop", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> str:
    """Adds two numbers."""
    return f"The sum is {a + b}"


every_revision = server.streamable_http_app()


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    only = sys.argv[2:]
    if only and scope["type"] == "http" and Headers(scope=scope).get("mcp-protocol-version") not in only:
        await PlainTextResponse("Unsupported protocol version", 400)(scope, receive, send)
    else:
        await every_revision(scope, receive, send)


uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
