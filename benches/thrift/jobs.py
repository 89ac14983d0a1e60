"""The four jobs. Their people, products and measurements are invented."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pages

FIXTURES = Path(__file__).resolve().parent / "fixtures"


@dataclass(frozen=True)
class Job:
    # In the request and the settings, {site} is the host and port of the pages.
    # In the tables, {sample_arguments} is the line with which the starter settings show how to lend a command.
    request: str
    defaults: str = ""
    tables: str = ""
    repository: Path | None = None


POST = Job(
    "Write a blog post of about 700 words from my notes below, have it reviewed, and give me a LinkedIn version too."
    "\n\n" + (FIXTURES / "notes.md").read_text("utf-8")
)

BRIEF = Job(
    "I need a UPS for my rack, and it is down to the Voltara Line 1500 or the Brennick SP-1200. The rack draws 200 W, "
    "and its NAS has a power supply with active PFC. I want at least 15 minutes on battery, a clean shutdown over USB "
    "from Linux, and a low cost over five years. Which should I buy? Give me a research brief from these five pages:\n"
    + "".join(f"\nhttp://{{site}}{path}" for path in pages.PAGES),
    defaults='hosts = ["{site}"]',
)

BUG = Job(
    "There is a bug in rota, my tool for the on-call schedule. With the sample team, `python3 cli.py 2026-12-28` and "
    "`python3 cli.py 2027-01-04` both say that ana is on call, so she has two weeks in a row and the others' turns "
    "shift. It was right all through 2026. Please fix it, and add a test.",
    repository=FIXTURES / "rota",
)

NAS = Job(
    "The NAS is slow since yesterday. Find out why.",
    tables=f"""
[commands.nas]
run = {json.dumps([sys.executable, "-B", str(FIXTURES / "nas" / "shell.py"), "--", "{command}"], ensure_ascii=False)}
description = "Run a command on the NAS"
{{sample_arguments}}
agents = ["tacitus"]
""",
)

JOBS = {"post": POST, "brief": BRIEF, "bug": BUG, "nas": NAS}
