"""Tells which run a request belongs to, and how far that run has come."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from placeholders import Placeholders
from wire import Json, blocks, system_text, text_in

PERSONA = "persona "
TASK_START = 240
INSTRUCTIONS_START = 200


@dataclass(frozen=True)
class Asker:
    # Like "agent cabal" or "persona coder".
    who: str
    # The number of earlier replies in the run.
    turn: int
    # The start of the run's first message, and the digest and length of all of it, less what changes.
    task: str
    digest: str
    length: int
    # How many of the previous reply's calls failed.
    failed_calls: int

    @staticmethod
    def of(request: Json, home: Path, placeholders: Placeholders) -> Asker:
        messages = request["messages"]
        opening = placeholders.blank(text_in(messages[0]["content"]))
        return Asker(
            who=who_is_asked(system_text(request), home),
            turn=sum(message["role"] == "assistant" for message in messages),
            task=opening[:TASK_START],
            digest=hashlib.sha256(opening.encode()).hexdigest()[:12],
            length=len(opening),
            failed_calls=sum(bool(block.get("is_error")) for block in blocks(messages[-1]["content"])),
        )

    def __str__(self) -> str:
        return f"step {self.turn + 1} of {self.who} on {self.task!r}"


def who_is_asked(system: str, home: Path) -> str:
    """Goes by the home's own files, so that an edit to a persona or a manual changes nothing."""
    for path in sorted(home.glob("personas/**/*.md")):
        instructions = re.sub(r"\A---\n.*?\n---\n", "", path.read_text("utf-8"), flags=re.DOTALL).strip()
        if instructions and system.lstrip().startswith(instructions[:INSTRUCTIONS_START]):
            return PERSONA + path.stem
    if agent := re.search(r"agents/([\w-]+)/(?:IDENTITY|SOUL)\.md", system):
        return f"agent {agent[1]}"
    # A skill, a roundtable or a summary.
    return " ".join(system.split()[:6])
