"""An MCP server on standard input and output that replies with files: scripted_server.py FOLDER

A call gets the file that is named after its tool, and any other message the one named after the last
word of its method and its cursor. `$ID` in it stands for the message's id. With no file there is no reply.
"""

import json
import sys
from pathlib import Path

folder = Path(sys.argv[1])
with (folder / "starts").open("a") as starts:
    starts.write("started\n")

for line in sys.stdin:
    message = json.loads(line)
    params = message.get("params") or {}
    name = params.get("name") or message.get("method", "reply").split("/")[-1] + params.get("cursor", "")
    if (folder / name).exists():
        reply = (folder / name).read_bytes().replace(b"$ID", json.dumps(message.get("id")).encode())
        sys.stdout.buffer.write(reply + b"\n")
        sys.stdout.buffer.flush()
