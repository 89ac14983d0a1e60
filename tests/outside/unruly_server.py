"""An MCP server on standard input and output that pages its list, has awkward names, hangs and dies."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

PAGES = [["pid", "files.read", "files_read"], ["搜索", "x" * 90, "PID"], ["hang", "die", "fail", "unwritable"]]
EITHER = {"anyOf": [{"properties": {"path": {"type": "string"}, "tags": {"type": "array"}}}]}
# A key that the client's JSON library keeps for itself.
SCHEMAS = {"unwritable": {"$schema": "", "$serde_json::private::RawValue": 1}}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        info = {"name": "unruly", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        page = int(params.get("cursor", 0))
        more = {"nextCursor": str(page + 1)} if page + 1 < len(PAGES) else {}
        return {"tools": [{"name": name, "inputSchema": SCHEMAS.get(name, EITHER)} for name in PAGES[page]], **more}
    if params["name"] == "die":
        sys.exit(1)
    if params["name"] == "hang":
        return None
    text = f"ran {params['name']} in {os.getpid()}"
    return {"content": [{"type": "text", "text": text}], "isError": params["name"] == "fail"}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and (result := answer(request["method"], request.get("params") or {})) is not None:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
