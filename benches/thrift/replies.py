"""Records replies in a file, and plays them back. Each line has `asker`, `text` and `tools`."""

from __future__ import annotations

import http.client
import json
import threading
from contextlib import closing
from dataclasses import asdict
from difflib import SequenceMatcher
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from asker import Asker
from failure import Failure
from placeholders import Placeholders
from wire import Json

# Below this likeness of their starts, two tasks are different ones.
LEAST_LIKENESS = 0.6


class Source(Protocol):
    def reply(self, asker: Asker, request: Json, placeholders: Placeholders) -> list[Json]:
        """The content blocks that answer a request. Called from several threads."""

    def finish(self) -> None:
        """Fails if the job should have asked for more."""


class Recorder:
    def __init__(self, path: Path, url: str) -> None:
        self.server = urlsplit(url)
        if self.server.scheme != "http" or self.server.hostname not in ("127.0.0.1", "::1", "localhost"):
            raise Failure(f"{url} is not a loopback address like http://127.0.0.1:8080")
        if path.exists():
            raise Failure(f"{path} holds a recording; delete it to record again")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.lock = threading.Lock()

    def reply(self, asker: Asker, request: Json, placeholders: Placeholders) -> list[Json]:
        content = self.ask(request)
        reply = {
            "text": "".join(block["text"] for block in content if block["type"] == "text"),
            "tools": [[block["name"], block["input"]] for block in content if block["type"] == "tool_use"],
        }
        line = json.dumps({"asker": asdict(asker), **placeholders.put_in(reply, request)}, ensure_ascii=False)
        with self.lock, self.path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
        # Thinking is passed on though it isn't kept, because the server wants it back.
        return content

    def ask(self, request: Json) -> list[Json]:
        body = json.dumps({**request, "stream": False}).encode()
        headers = {"Content-Type": "application/json", "anthropic-version": "2023-06-01", "x-api-key": "dummy"}
        try:
            with closing(http.client.HTTPConnection(self.server.netloc, timeout=None)) as connection:
                connection.request("POST", self.server.path.rstrip("/") + "/v1/messages", body, headers)
                response = connection.getresponse()
                answer = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            raise Failure(f"{self.server.geturl()} gave no answer: {error}") from error
        if response.status != 200:
            raise Failure(f"{self.server.geturl()} answered {response.status}: {answer}")
        content: list[Json] = json.loads(answer)["content"]
        return content

    def finish(self) -> None:
        pass


class Replayer:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise Failure(f"there is no {path}; make it with --record")
        with path.open(encoding="utf-8") as file:
            lines = [json.loads(line) for line in file]
        self.unused = [(Asker(**line.pop("asker")), line) for line in lines]
        self.lock = threading.Lock()

    def reply(self, asker: Asker, request: Json, placeholders: Placeholders) -> list[Json]:
        recorded, kept = self.take(asker)
        # A kept reply can't react to a failure, so the job would seem to go well.
        if asker.failed_calls != recorded.failed_calls:
            raise Failure(
                f"before {asker}, {asker.failed_calls} calls failed, and {recorded.failed_calls} in the recording"
            )
        reply = placeholders.fill(kept, request)
        content: list[Json] = [{"type": "text", "text": reply["text"]}] if reply["text"] else []
        for index, (name, given) in enumerate(reply["tools"]):
            content.append({"type": "tool_use", "id": f"toolu_{asker.turn}_{index}", "name": name, "input": given})
        return content

    def take(self, asker: Asker) -> tuple[Asker, Json]:
        """Removes the reply that fits best. Of those that fit equally, it is the first recorded."""

        def fit(recorded: Asker) -> tuple[bool, float, int]:
            return recorded.digest == asker.digest, likeness(recorded, asker), -abs(recorded.length - asker.length)

        with self.lock:
            fitting = [
                (recorded, kept)
                for recorded, kept in self.unused
                if (recorded.who, recorded.turn) == (asker.who, asker.turn)
                and likeness(recorded, asker) >= LEAST_LIKENESS
            ]
            if not fitting:
                raise Failure(f"no reply is kept for {asker}")
            best = max(fitting, key=lambda entry: fit(entry[0]))
            self.unused.remove(best)
            return best

    def finish(self) -> None:
        if self.unused:
            raise Failure("these replies are left over:" + "".join(f"\n- {asker}" for asker, _ in self.unused))


def likeness(one: Asker, other: Asker) -> float:
    return SequenceMatcher(None, one.task, other.task, autojunk=False).ratio()
