"""What a call costs at list prices, with the prompt cache counted as Anthropic counts it.

A token is four bytes of JSON. Thinking is left out, since it is not kept. No cache entry expires.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from asker import Asker
from failure import Failure
from wire import Json, blocks, compact

BYTES_PER_TOKEN = 4
SMALLEST_CACHED_PREFIX = 512
# A mark finds an entry that ends at its own block, or at one of those before it: so many in all.
LOOK_BACK = 20
WRITE_FACTORS = {"5m": 1.25, "1h": 2.0}
LONG_PROMPT = 100_000


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens, as in orchestrator/config/prices.rs."""

    input: float
    output: float
    cache_read: float
    long_prompt_factor: float = 1.0


JUDGMENT_MODEL = "claude-opus-5-6"
PRICES = {
    JUDGMENT_MODEL: Price(4.0, 20.0, 0.20),
    "claude-sonnet-5-6": Price(2.0, 10.0, 0.10),
    "claude-haiku-5-5": Price(0.10, 0.50, 0.01, long_prompt_factor=5.0),
}


@dataclass(frozen=True)
class Prefix:
    """A request up to the end of one block. `ttl` is set if that block has a cache mark."""

    digest: str
    tokens: int
    ttl: str | None


@dataclass(frozen=True)
class Charge:
    """The tokens of one call. `prompt` includes those read from the cache and those written to it."""

    asker: Asker
    model: str
    prompt: int
    read: int
    written: dict[str, int]
    before_mark: int
    output: int

    @property
    def uncached(self) -> int:
        return self.prompt - self.read - sum(self.written.values())

    @property
    def usd(self) -> float:
        price = PRICES[self.model]
        as_input = self.uncached + sum(WRITE_FACTORS[ttl] * tokens for ttl, tokens in self.written.items())
        usd = (as_input * price.input + self.read * price.cache_read + self.output * price.output) / 1e6
        return usd * price.long_prompt_factor if self.prompt > LONG_PROMPT else usd

    def usage(self) -> Json:
        return {
            "input_tokens": self.uncached,
            "cache_read_input_tokens": self.read,
            "cache_creation_input_tokens": sum(self.written.values()),
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": tokens for ttl, tokens in self.written.items()},
            "output_tokens": self.output,
        }


class Meter:
    """Charges the calls of one job, which share a cache."""

    def __init__(self) -> None:
        self.cached: set[str] = set()

    def charge(self, asker: Asker, request: Json, reply: list[Json]) -> Charge:
        if request["model"] not in PRICES:
            raise Failure(f"cost.py has no price for {request['model']}")
        prefixes = prefixes_of(request)
        read = 0
        marks = []
        for index, prefix in enumerate(prefixes):
            if prefix.ttl and prefix.tokens >= SMALLEST_CACHED_PREFIX:
                marks.append((prefix, prefix.ttl))
                in_sight = prefixes[max(0, index + 1 - LOOK_BACK) : index + 1]
                read = max([read, *(earlier.tokens for earlier in in_sight if earlier.digest in self.cached)])

        written = dict.fromkeys(WRITE_FACTORS, 0)
        covered = read
        for mark, ttl in marks:
            written[ttl] += max(0, mark.tokens - covered)
            covered = max(covered, mark.tokens)
            self.cached.add(mark.digest)
        output = sum(len(billed(block)) for block in reply) // BYTES_PER_TOKEN
        return Charge(asker, request["model"], prefixes[-1].tokens, read, written, covered, output)


def prefixes_of(request: Json) -> list[Prefix]:
    placed = list(in_cache_order(request))
    digest = hashlib.sha256(request["model"].encode())
    size = 0
    prefixes = []
    for count, (place, block) in enumerate(placed, start=1):
        content = billed(block)
        if not content:
            continue
        digest.update(place.encode() + content)
        size += len(content)
        mark = block.get("cache_control")
        if mark is None and count == len(placed):
            mark = request.get("cache_control")
        prefixes.append(Prefix(digest.hexdigest(), size // BYTES_PER_TOKEN, mark.get("ttl", "5m") if mark else None))
    return prefixes


def in_cache_order(request: Json) -> Iterator[tuple[str, Json]]:
    yield from (("tools", tool) for tool in request.get("tools", []))
    yield from (("system", block) for block in blocks(request.get("system", [])))
    for message in request["messages"]:
        yield from ((message["role"], block) for block in blocks(message["content"]))


def billed(block: Json) -> bytes:
    """The bytes that count. Ids don't, since their length is up to the server that was recorded."""
    if block.get("type") in ("thinking", "redacted_thinking"):
        return b""
    left_out = ("cache_control", "id", "tool_use_id")
    return compact({key: value for key, value in block.items() if key not in left_out}).encode()
