"""Print counts, ages and the size of the folder named in NEEDS_READ. Opens no file, and prints no file's name."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterator

DAY = 24 * 60 * 60


def files_below(root: str) -> Iterator[os.stat_result]:
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                # Hidden entries are the system's or a tool's, and not the owner's clutter.
                entries = [entry for entry in listing if not entry.name.startswith(".")]
        except OSError:
            # One locked subfolder should not spoil the count, but an unreadable root must not pass for an empty one.
            if folder == root:
                raise
            continue
        for entry in entries:
            try:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.is_file(follow_symlinks=False):
                    yield entry.stat(follow_symlinks=False)
            except OSError:
                continue  # A browser renames its partial downloads at any moment.


def measure(root: str, now: float) -> dict[str, float]:
    count = new = old = size = 0
    for file in files_below(root):
        age = now - file.st_mtime
        count += 1
        # A file dated far ahead would otherwise stay new, and hold the reminder back, until that day.
        new += abs(age) < DAY
        old += age > 30 * DAY
        size += file.st_size
    return {
        "file_count": count,
        "new_24h": new,
        "old_30d": old,
        "old_ratio": round(old / count, 2) if count else 0.0,
        "total_size_mb": round(size / 1_000_000, 1),
    }


def main() -> None:
    root = os.environ.get("NEEDS_READ")
    if not root:
        sys.exit("NEEDS_READ must name the folder to measure.")
    try:
        facts = measure(root, time.time())
    except OSError as error:
        sys.exit(f"Cannot list {root}: {error.strerror}.")
    print(json.dumps(facts, sort_keys=True))


if __name__ == "__main__":
    main()
