"""Checks requests against the makers' own types, and sends each through the maker's SDK.

Usage: model_sdks.py API BASE_URL REQUESTS.json. It prints what the SDK made of each reply.
"""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import anthropic
import openai
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.lib.streaming.chat import ChatCompletionStreamState
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import ConfigDict, TypeAdapter

Json = dict[str, Any]


def plain(value: object) -> object:
    """Pydantic checks the items of an iterable only as they are read."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain(item) for item in value]
    return value


def check(request: Json, request_type: type) -> None:
    """Validation drops a key that the type lacks, so the request must also come out unchanged."""
    adapter: TypeAdapter[list[Any]] = TypeAdapter(
        list[request_type],  # type: ignore[valid-type]
        config=ConfigDict(arbitrary_types_allowed=True),
    )
    [validated] = adapter.validate_python([request])
    if plain(validated) != request:
        sys.exit(f"this does not fit {request_type.__name__}:\n{request}\nIt became:\n{plain(validated)}")


def messages(base_url: str, request: Json) -> Json:
    check(request, MessageCreateParamsStreaming)
    client = anthropic.Anthropic(base_url=base_url, api_key="none", _strict_response_validation=True)
    del request["stream"]
    with client.messages.stream(**request) as stream:
        message = stream.get_final_message()
    return {
        "text": "".join(block.text for block in message.content if block.type == "text"),
        "calls": [[block.name, block.input] for block in message.content if block.type == "tool_use"],
        "output": message.usage.output_tokens,
    }


def chat(base_url: str, request: Json) -> Json:
    # A server's own field goes back to that server, and is none of OpenAI's.
    standard = json.loads(json.dumps(request))
    for message in standard["messages"]:
        message.pop("reasoning_content", None)
    check(standard, CompletionCreateParamsStreaming)
    client = openai.OpenAI(base_url=base_url, api_key="none", _strict_response_validation=True)
    state: ChatCompletionStreamState[None] = ChatCompletionStreamState()
    chunks: Any = client.chat.completions.create(**request)
    for chunk in chunks:
        state.handle_chunk(chunk)
    completion = state.current_completion_snapshot
    reply = completion.choices[0].message
    return {
        "text": reply.content,
        "calls": [[call.function.name, json.loads(call.function.arguments)] for call in reply.tool_calls or []],
        "output": completion.usage and completion.usage.completion_tokens,
    }


def responses(base_url: str, request: Json) -> Json:
    check(request, ResponseCreateParamsStreaming)
    client = openai.OpenAI(base_url=base_url, api_key="none", _strict_response_validation=True)
    del request["stream"]
    with client.responses.stream(**request) as stream:
        [response] = [
            event.response
            for event in stream
            if event.type == "response.completed" or event.type == "response.incomplete"
        ]
    return {
        "text": response.output_text,
        "calls": [[item.name, json.loads(item.arguments)] for item in response.output if item.type == "function_call"],
        "output": response.usage and response.usage.output_tokens,
    }


def main() -> None:
    api, base_url, path = sys.argv[1:]
    send = {"anthropic": messages, "openai": chat, "responses": responses}[api]
    with open(path, encoding="utf-8") as file:
        print(json.dumps([send(base_url, request) for request in json.load(file)]))


if __name__ == "__main__":
    main()
