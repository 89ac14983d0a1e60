"""Sums the charges up as a Markdown table."""

from __future__ import annotations

from collections import Counter

from asker import PERSONA
from cost import JUDGMENT_MODEL, Charge

HEADINGS = ["Job", "Judgment calls", "Other calls", "Cost", "Input read from the cache", "Personas"]


def render(jobs: dict[str, list[Charge]]) -> str:
    rows = [HEADINGS, *([name, *figures(charges), personas(charges)] for name, charges in jobs.items())]
    rows.append(["total", *figures([charge for charges in jobs.values() for charge in charges]), ""])
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    return "\n".join([*lines, "", longest_run(jobs)])


def figures(charges: list[Charge]) -> list[str]:
    judgment = sum(charge.model == JUDGMENT_MODEL for charge in charges)
    usd = sum(charge.usd for charge in charges)
    read = share(sum(charge.read for charge in charges), charges)
    return [str(judgment), str(len(charges) - judgment), f"${usd:.4f}", read]


def share(tokens: int, charges: list[Charge]) -> str:
    return f"{tokens / sum(charge.prompt for charge in charges):.1%}"


def personas(charges: list[Charge]) -> str:
    first_steps = [charge.asker for charge in charges if charge.asker.turn == 0]
    runs = Counter(asker.who.removeprefix(PERSONA) for asker in first_steps if asker.who.startswith(PERSONA))
    return ", ".join(name if count == 1 else f"{name} ×{count}" for name, count in sorted(runs.items())) or "none"


def runs_of(charges: list[Charge]) -> list[list[Charge]]:
    runs = []
    latest: dict[tuple[str, str], list[Charge]] = {}
    for charge in charges:
        key = (charge.asker.who, charge.asker.digest)
        if charge.asker.turn == 0 or key not in latest:
            latest[key] = []
            runs.append(latest[key])
        latest[key].append(charge)
    return runs


def longest_run(jobs: dict[str, list[Charge]]) -> str:
    runs = [(name, run) for name, charges in jobs.items() for run in runs_of(charges)]
    name, run = max(runs, key=lambda entry: (len(entry[1]), sum(charge.prompt for charge in entry[1])))
    read = share(sum(charge.read for charge in run), run)
    marked = share(sum(charge.before_mark for charge in run), run)
    return (
        f"The run with most steps is that of {run[0].asker.who} in {name}, with {len(run)}. "
        f"Of its input, {read} was read from the cache, and {marked} lay before a cache mark."
    )
