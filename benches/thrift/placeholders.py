"""Stands in for what differs from run to run, so that a kept reply fits the next run too.

The scratch folder and the site's address are known. An id is found in the request: `{{id 2}}` is the second different
one there. Dates need nothing, since each job starts its clock at the same time.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from failure import Failure
from wire import Json, system_text, text_in

ID = r"(?<![0-9A-Za-z])[0-7][0-9A-HJKMNP-TV-Z]{25}(?![0-9A-Za-z])"
# A branch or a clone's folder ends with the last six characters of an id.
ENDING = r"(?:on the (?:new )?branch |Branch `|repos/)[\w/-]+-([0-9a-hjkmnp-tv-z]{6})(?![\w-])"
COMMIT = r"(?<![\w-])[0-9a-f]{7}(?:[0-9a-f]{33})?\b"
TIME_OF_DAY = r"\b\d\d:\d\d\b"


class Placeholders:
    def __init__(self, scratch: Path, site: str, has_commits: bool) -> None:
        self.known = {"{{scratch}}": str(scratch), "{{site}}": site}
        self.patterns = {"id": ID}
        if has_commits:
            self.patterns.update(ending=ENDING, commit=COMMIT)

    def blank(self, text: str) -> str:
        """The text without anything that changes."""
        for value in sorted(self.values_in(text).values(), key=len, reverse=True):
            text = text.replace(value, "…")
        return re.sub(TIME_OF_DAY, "…", text)

    def put_in(self, reply: Json, request: Json) -> Json:
        values = self.values_in(all_text(request))
        names = {value: name for name, value in values.items()}
        # The longest first, because a short hash is the start of a long one.
        any_value = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
        return with_strings(reply, lambda text: any_value.sub(lambda found: names[found[0]], text))

    def fill(self, reply: Json, request: Json) -> Json:
        values = self.values_in(all_text(request))

        def value_of(found: re.Match[str]) -> str:
            if found[0] not in values:
                raise Failure(f"the kept reply needs {found[0]}, and the request has none")
            return values[found[0]]

        any_name = re.compile(r"\{\{(?:scratch|site|(?:id|ending|commit) \d+)\}\}")
        return with_strings(reply, lambda text: any_name.sub(value_of, text))

    def values_in(self, text: str) -> dict[str, str]:
        values = dict(self.known)
        for kind, pattern in self.patterns.items():
            for number, value in enumerate(dict.fromkeys(re.findall(pattern, text)), start=1):
                values["{{" + f"{kind} {number}" + "}}"] = value
        return values


def all_text(request: Json) -> str:
    """The system prompt comes last, so that an example added to a manual renumbers nothing."""
    return "\n".join([*(text_in(message["content"]) for message in request["messages"]), system_text(request)])


def with_strings(reply: Json, change: Callable[[str], str]) -> Json:
    def changed(value: object) -> object:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, list):
            return [changed(item) for item in value]
        if isinstance(value, dict):
            return with_strings(value, change)
        return value

    return {key: changed(value) for key, value in reply.items()}
