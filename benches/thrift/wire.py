"""Anthropic's Messages format: reading a request, and streaming a reply."""

from __future__ import annotations

import json
from typing import Any

Json = dict[str, Any]


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def blocks(content: str | list[Json]) -> list[Json]:
    """The format allows a plain string in place of a list of blocks."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_in(content: str | list[Json]) -> str:
    """The words of some blocks, with those of tool calls and results."""
    parts = []
    for block in blocks(content):
        if block["type"] == "text":
            parts.append(block["text"])
        elif block["type"] == "tool_use":
            parts.append(compact(block["input"]).replace("\\n", "\n"))
        elif block["type"] == "tool_result":
            parts.append(text_in(block.get("content", [])))
    return "\n".join(parts)


def system_text(request: Json) -> str:
    return text_in(request.get("system", []))


def stream(model: str, content: list[Json], usage: Json) -> str:
    """A whole reply as server-sent events."""
    message = {"id": "msg_thrift", "type": "message", "role": "assistant", "model": model, "content": []}
    events: list[Json] = [{"type": "message_start", "message": {**message, "usage": usage}}]
    for index, block in enumerate(content):
        start, deltas = in_pieces(block)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    reason = "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn"
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage})
    events.append({"type": "message_stop"})
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """The empty block that opens a stream, and the deltas that fill it."""
    if block["type"] == "text":
        return {**block, "text": ""}, [{"type": "text_delta", "text": block["text"]}]
    if block["type"] == "tool_use":
        return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    if block["type"] == "thinking":
        return {**block, "thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": block["signature"]},
        ]
    return block, []
