"""A scripted turn as the Anthropic messages, OpenAI chat and OpenAI Responses APIs would send it."""

import json
from dataclasses import dataclass
from itertools import count

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100
_ids = count(1)


@dataclass(frozen=True)
class Say:
    """Text. `cut_off` ends it as a reply that reached its token limit."""

    text: str
    cut_off: bool = False


@dataclass(frozen=True)
class Use:
    """A tool call. A string for `arguments` is sent as it is, as the input of a free-form tool where there are any."""

    tool: str
    arguments: dict | str


def _encoded(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def anthropic(turn, model):
    """The whole reply, and the events that stream it."""
    if isinstance(turn, Use):
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": turn.tool, "input": turn.arguments}
        start, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": _encoded(turn.arguments)}
    else:
        block, start = {"type": "text", "text": turn.text}, {"type": "text", "text": ""}
        delta, stop = {"type": "text_delta", "text": turn.text}, "max_tokens" if turn.cut_off else "end_turn"
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": model, "stop_sequence": None}
    opening = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 0}}
    return {**head, "content": [block], "stop_reason": stop, "usage": usage}, [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": usage},
        {"type": "message_stop"},
    ]


def chat(turn, model):
    if isinstance(turn, Use):
        function = {"name": turn.tool, "arguments": _encoded(turn.arguments)}
        calls = [{"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}]
        message, stop = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
    else:
        message, stop = {"role": "assistant", "content": turn.text}, "length" if turn.cut_off else "stop"
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total}
    head = {"id": f"chatcmpl-{next(_ids)}", "created": 1_700_000_000, "model": model, "provider": "scripted"}
    chunk = {**head, "object": "chat.completion.chunk"}
    choices = [{"index": 0, "message": message, "finish_reason": stop}]
    return {**head, "object": "chat.completion", "choices": choices, "usage": usage}, [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    ]


def responses(turn, model):
    item = {"id": f"item_{next(_ids)}", "status": "completed", **_item(turn)}
    cut_off = isinstance(turn, Say) and turn.cut_off
    status = "incomplete" if cut_off else "completed"
    head = {"id": f"resp_{next(_ids)}", "object": "response", "created_at": 1_700_000_000, "model": model}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    details = {"reason": "max_output_tokens"} if cut_off else None
    whole = {**head, "status": status, "incomplete_details": details, "output": [item], "usage": usage}
    events = [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": f"response.{status}", "response": whole},
    ]
    return whole, [{**event, "sequence_number": number} for number, event in enumerate(events)]


def _item(turn):
    if isinstance(turn, Say):
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        return {"type": "message", "role": "assistant", "content": content}
    call = {"call_id": f"call_{next(_ids)}", "name": turn.tool}
    if isinstance(turn.arguments, str):
        return {**call, "type": "custom_tool_call", "input": turn.arguments}
    return {**call, "type": "function_call", "arguments": _encoded(turn.arguments)}
