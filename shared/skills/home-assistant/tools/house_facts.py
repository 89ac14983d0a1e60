"""Reduce {"states": the reply of /api/states}, read from standard input, to facts that stand still in a quiet house."""

from __future__ import annotations

import json
import sys
from typing import Any

MOST_LINES = 30
LONGEST_NAME = 60
HAZARDS = {"smoke": "smoke", "gas": "gas", "carbon_monoxide": "carbon monoxide", "moisture": "leak"}
# For each device class: the fact, the wording, and the limits to stay under and over, worst first.
# A finding names the limit that was passed, because the reading itself changes by the minute.
LIMITS: dict[str, tuple[str, str, tuple[int, ...], tuple[int, ...]]] = {
    "battery": ("low_batteries", "{}%", (), (5, 15)),
    "carbon_dioxide": ("bad_air", "{} ppm CO2", (5000, 2000, 1200), ()),
    "pm25": ("bad_air", "{} µg/m³ PM2.5", (150, 35), ()),
    "humidity": ("bad_air", "{}% humidity", (60,), (30,)),
}


def out_of_limits(kind: str, state: str) -> tuple[str, str] | None:
    fact, wording, ceilings, floors = LIMITS[kind]
    try:
        reading = float(state)
    except ValueError:
        return None  # `unknown`, until the sensor first reports.
    passed = [f"over {wording.format(limit)}" for limit in ceilings if reading > limit]
    passed += [f"under {wording.format(limit)}" for limit in floors if reading < limit]
    return (fact, passed[0]) if passed else None


def judge(domain: str, kind: str, state: str) -> tuple[str, str] | None:
    """Give the fact that an entity belongs under and what to say of it, or None if all is well."""
    # The domain matters: a plain `sensor` of class gas is a meter, and one of class moisture is in a flowerpot.
    if domain == "binary_sensor" and kind in HAZARDS:
        if state == "off":
            return None
        return "safety", f"{HAZARDS[kind]} {'DETECTED' if state == 'on' else 'sensor not reporting'}"
    if state == "unavailable":
        return "unavailable", ""
    if (domain, kind, state) == ("binary_sensor", "battery", "on"):
        return "low_batteries", "low"
    if domain == "sensor" and kind in LIMITS:
        return out_of_limits(kind, state)
    return None


def survey(states: list[Any]) -> dict[str, list[str]]:
    facts: dict[str, list[str]] = {"safety": [], "unavailable": [], "low_batteries": [], "bad_air": []}
    for entity in states:
        entity_id, attributes = entity["entity_id"], entity["attributes"]
        verdict = judge(entity_id.partition(".")[0], str(attributes.get("device_class")), entity["state"])
        if verdict:
            fact, finding = verdict
            name = str(attributes.get("friendly_name") or entity_id)[:LONGEST_NAME]
            facts[fact].append(f"{entity_id} ({name}) {finding}".rstrip())
    return {fact: bounded(lines) for fact, lines in facts.items()}


def bounded(lines: list[str]) -> list[str]:
    # Alarms sort first, so that a hub's worth of silent sensors cannot push one off the list.
    ordered = sorted(lines, key=lambda line: (not line.endswith("DETECTED"), line))
    rest = len(ordered) - MOST_LINES
    return ordered if rest <= 0 else [*ordered[:MOST_LINES], f"and {rest} more"]


def main() -> None:
    try:
        replies = json.load(sys.stdin.buffer)
    except ValueError as error:
        sys.exit(f"Standard input is not JSON: {error}")
    states = replies.get("states") if isinstance(replies, dict) else None
    if not isinstance(states, list):
        sys.exit("The input has no list under `states`. Does the service's url lead to Home Assistant?")
    if not states:
        sys.exit("Home Assistant lists no entities, so nothing is known about the house.")
    try:
        facts = survey(states)
    except (AttributeError, KeyError, TypeError):
        sys.exit("Each entry of `states` must have an entity_id, a state and attributes.")
    print(json.dumps(facts, sort_keys=True))


if __name__ == "__main__":
    main()
