"""Reduce the replies to the queries in SKILL.md, read from standard input, to facts that do not drift."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from typing import Any

MOST_LINES = 30
LONGEST_LINE = 200
FREE_BANDS = (1, 5, 10, 15)
# These are full by design, live in memory, or repeat the disk beneath them.
NOT_DISKS = {"devtmpfs", "erofs", "fuse.snapfuse", "iso9660", "overlay", "ramfs", "squashfs", "tmpfs", "udf"}


def samples(replies: dict[str, Any], key: str) -> list[tuple[dict[str, str], float]]:
    try:
        reply = replies[key]
        if reply["status"] != "success":
            sys.exit(f"Prometheus refused the query `{key}`: {reply.get('error', 'no reason given')}")
        return [(dict(row["metric"]), float(row["value"][1])) for row in reply["data"]["result"]]
    except (LookupError, TypeError, ValueError):
        sys.exit(f"The input has no Prometheus instant vector under `{key}`. Check that query in SKILL.md's `fetch`.")


def pick(labels: dict[str, str], *names: str) -> str:
    return " ".join(labels[name] for name in names if name in labels)


def alert(labels: dict[str, str]) -> str:
    # Severity leads, so that it survives when a long line is cut.
    names = sorted(labels.keys() - {"__name__", "alertname", "alertstate"}, key=lambda name: (name != "severity", name))
    return " ".join([pick(labels, "alertname"), *(f"{name}={labels[name]}" for name in names)])


def disks(replies: dict[str, Any]) -> list[str]:
    findings: dict[str, set[str]] = {}
    for key in ("space", "trend"):
        for labels, value in samples(replies, key):
            if labels.get("fstype") in NOT_DISKS:
                continue
            if key == "space":
                # A band, because the reading itself differs at every scrape.
                finding = f"under {next((band for band in FREE_BANDS if value < band / 100), FREE_BANDS[-1])}% free"
            else:
                finding = "on course to fill within 14 days"
            findings.setdefault(pick(labels, "instance", "mountpoint"), set()).add(finding)
    return [f"{disk} {', '.join(sorted(found, reverse=True))}" for disk, found in findings.items()]


def bounded(lines: Iterable[str]) -> list[str]:
    ordered = [line[:LONGEST_LINE] for line in sorted(set(lines))]
    rest = len(ordered) - MOST_LINES
    return ordered if rest <= 0 else [*ordered[:MOST_LINES], f"and {rest} more"]


def main() -> None:
    try:
        replies = json.load(sys.stdin.buffer)
    except ValueError as error:
        sys.exit(f"Standard input is not JSON: {error}")
    if not samples(replies, "targets"):
        sys.exit("Prometheus scrapes no target, so nothing is known. Check its `scrape_configs`.")
    facts = {
        "targets_down": bounded(pick(labels, "job", "instance") for labels, _ in samples(replies, "down")),
        "alerts_firing": bounded(alert(labels) for labels, _ in samples(replies, "alerts")),
        "disks_filling": bounded(disks(replies)),
    }
    if not samples(replies, "disks"):
        facts["not_measured"] = ["disks, since no node_exporter is scraped"]
    print(json.dumps(facts, sort_keys=True))


if __name__ == "__main__":
    main()
