"""Plays the owner: sets a home up, sends the request, and agrees to whatever is asked."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from failure import Failure
from jobs import Job
from wire import Json

# Every job starts at this time, so that dates in replies stay right. The NAS's logs end here too.
START = datetime(2026, 12, 29, 9, 0, tzinfo=timezone.utc)
# Where a build without `send --repo` finds a repository.
PROJECTS = "agents/mastercontrol/work/projects"


class Owner:
    def __init__(self, binary: Path, scratch: Path) -> None:
        self.binary = binary
        self.scratch = scratch
        self.home = scratch / "team"
        self.began = time.monotonic()
        self.environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(scratch / "owner"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "ANTHROPIC_API_KEY": "dummy-key-for-the-benchmark",
        }
        (scratch / "owner").mkdir()

    def set_up(self, job: Job, base_url: str, site: str) -> None:
        self.run(str(self.binary), "init", str(self.home), "--base-url", base_url)
        path = self.home / "orchestrator.toml"
        settings = path.read_text("utf-8")
        for pattern, replacement in [
            (r"^(day|agent_day|thread) = .*", r"\1 = 1000.0"),
            (r"^heartbeat = .*", 'heartbeat = "off"'),
            (r"^\[\[jobs\]\].*", r"\g<0>\nenabled = false"),
            (r"^\[providers\.anthropic\].*", r'\g<0>\ntimeout = "24h"'),
            (r"^\[defaults\].*", r"\g<0>\n" + job.defaults.format(site=site)),
        ]:
            settings, count = re.subn(pattern, replacement, settings, flags=re.MULTILINE)
            if count == 0:
                raise Failure(f"the starter settings have no line like {pattern}")
        sample = re.search(r"^# (arguments = .*)", settings, flags=re.MULTILINE)
        if sample is None:
            raise Failure("the starter settings have no sample of a command's arguments")
        path.write_text(settings + job.tables.replace("{sample_arguments}", sample[1]), "utf-8")

    def see_through(self, job: Job, site: str) -> None:
        thread = self.send(job, site)
        while True:
            # Its exit status says less than the checks below.
            tick = self.run(*self.command("tick", "--all"), check=False)
            if not self.agree():
                break
        trace = json.loads(self.run(*self.command("trace", thread, "--json")))
        if trace["run"]["status"] != "ok":
            raise Failure(f"the job did not end well:\n{tick}\n{self.run(*self.command('trace', thread))}")
        # This fails if any letter has failed or is stuck.
        self.run(*self.command("status"))

    def send(self, job: Job, site: str) -> str:
        request = job.request.replace("{site}", site)
        options = []
        if job.repository and "--repo" in self.run(*self.command("send", "--help")):
            options = ["--repo", str(self.make_repository(job.repository, self.scratch / "owner"))]
        elif job.repository:
            self.make_repository(job.repository, self.home / PROJECTS)
            request += f" A copy of the git repository is in {PROJECTS}/{job.repository.name}."
        return self.run(*self.command("send", "cabal", request, *options)).strip()

    def agree(self) -> bool:
        """Approves and answers all that waits. Returns whether anything did."""
        approvals = self.listed("approvals")
        for approval in approvals:
            self.run(*self.command("approve", approval["id"]))
        can_ask = re.search(r"^ +questions ", self.run(*self.command("--help")), flags=re.MULTILINE)
        questions = self.listed("questions") if can_ask else []
        for question in questions:
            self.run(*self.command("answer", question["id"], "--", question["default"] or "Use your judgment."))
        return bool(approvals or questions)

    def make_repository(self, files: Path, parent: Path) -> Path:
        folder = parent / files.name
        shutil.copytree(files, folder, ignore=shutil.ignore_patterns("__pycache__", ".*_cache"))
        (folder / ".gitignore").write_text("__pycache__/\n")
        # With fixed dates, the commit always has the same hash.
        dates = [f"GIT_{role}_DATE=2026-01-03T10:00:00Z" for role in ("AUTHOR", "COMMITTER")]
        for words in [
            ["init", "--initial-branch=main"],
            ["config", "user.name", "Owner"],
            ["config", "user.email", "owner@example.org"],
            ["add", "."],
            ["commit", "-m", "Say who is on call"],
        ]:
            self.run("env", *dates, "git", "-C", str(folder), *words)
        return folder

    def listed(self, what: str) -> list[Json]:
        items: list[Json] = json.loads(self.run(*self.command(what, "--json")))
        return items

    def command(self, *words: str) -> list[str]:
        now = START + timedelta(seconds=time.monotonic() - self.began)
        return [str(self.binary), "--home", str(self.home), "--now", now.isoformat(), *words]

    def run(self, *words: str, check: bool = True) -> str:
        done = subprocess.run(
            words,
            cwd=self.scratch,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if check and done.returncode != 0:
            raise Failure(f"`{' '.join(words)}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout if done.returncode == 0 else done.stdout + done.stderr
