"""The five pages of the research job: a few paragraphs that matter, amid bulk that is made from templates."""

from __future__ import annotations

import json
import random
import re
from pathlib import Path

from wire import Json

SOURCE = json.loads((Path(__file__).resolve().parent / "fixtures" / "pages.json").read_text("utf-8"))
PAGES: dict[str, Json] = SOURCE["pages"]
WORDS: dict[str, list[str]] = {**SOURCE["words"], "n": [str(number) for number in range(10, 60)]}


def at(path: str) -> str | None:
    """The HTML of a page, which is the same each time."""
    if path not in PAGES:
        return None
    page = PAGES[path]
    chance = random.Random(page["kilobytes"])
    share = page["kilobytes"] * 1000 // len(page["matters"])
    sections = [
        f"<p>{paragraph}</p>\n" + page["wrap"].format(bulk(page["bulk"], share - len(paragraph), chance))
        for paragraph in page["matters"]
    ]
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{page["title"]}</title></head>\n'
        f"<body><main><h1>{page['title']}</h1>\n{''.join(sections)}</main></body></html>\n"
    )


def bulk(templates: list[str], size: int, chance: random.Random) -> str:
    """Fills templates in until their text, without tags, has this size."""

    def pick(choices: list[str]) -> str:
        # Only `random` is promised to give the same numbers in every version of Python.
        return choices[int(chance.random() * len(choices))]

    lines = []
    while size > 0:
        lines.append(re.sub(r"\{(\w+)\}", lambda slot: pick(WORDS[slot[1]]), pick(templates)))
        size -= len(re.sub(r"<[^>]+>", " ", lines[-1]))
    return "\n".join(lines)
