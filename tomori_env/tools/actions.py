"""The text of actions and observations: tool calls going in, and their results coming out."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

MAX_ACTION = 200_000
MAX_CALLS = 32
MAX_RESULT = 12_000
MAX_OBSERVATION = 50_000
"""Like `MAX_ACTION` and `MAX_RESULT`, in characters."""

HOW_TO_ACT = (
    'Reply with a JSON tool call, such as {"name": "inspect_project", "arguments": {}}, or a list '
    "of them; or with calls inside <tool_call></tool_call> tags; or with a fenced ```lua block."
)

# Calls ahead of a lone </think> are dropped, but each broken one costs a pass over the text.
_MAX_DRAFTS = 4 * MAX_CALLS
_OPENING = re.compile(r"</?think>|<tool_call>|```(?:lua|json)\b", re.IGNORECASE)
_CLOSING_FENCE = re.compile(r"^[ \t]*```|```[ \t\r]*$", re.MULTILINE)
_SPACE = re.compile(r"[\s\ufeff]*")
_HEADER = re.compile(r"^(?=\[result \d+\]$)", re.MULTILINE)
_DECODER = json.JSONDecoder(strict=False)  # Models often leave line breaks in their code unescaped.


class Call(NamedTuple):
    """One tool call, or, if `problem` is set, why it could not be read."""

    name: str
    arguments: dict[str, Any]
    problem: str = ""


def action(name: str, /, **arguments: Any) -> str:
    """The text of one call."""
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


def parse_action(text: str) -> list[Call]:
    """The calls in an action, in order. Those inside `<think>` are left out."""
    if len(text) > MAX_ACTION:
        return [_unreadable(f"The action is longer than {MAX_ACTION:,} characters.")]
    calls: list[Call] = []
    at = read = 0
    while True:
        at = _after_space(text, at)
        if re.match(r'\[?\s*\{\s*"', text[at : at + 200]):
            found, at = _json_calls(text, at)
        elif opening := _OPENING.search(text, at):
            found, at = _marked_calls(text, opening)
            # Some chat templates open the thought in the prompt, so that only its end is seen.
            calls = [] if opening[0].lower() == "</think>" else calls
        else:
            break
        calls += found
        read += len(found)
        if read > _MAX_DRAFTS or (len(calls) > MAX_CALLS and text.find("</think>", at) < 0):
            return [_unreadable(f"An action may hold at most {MAX_CALLS} calls.")]
    return calls


def _marked_calls(text: str, opening: re.Match[str]) -> tuple[list[Call], int]:
    start = opening.end()
    match opening[0].lower():
        case "<think>":
            end = text.find("</think>", start)
            return [], len(text) if end < 0 else end + len("</think>")
        case "```lua":
            if closing := _CLOSING_FENCE.search(text, start):
                code = text[start : closing.start()].strip()
                return [Call("run_lua", {"code": code})], closing.end()
            return [_unreadable("The ```lua block is never closed.")], _recovery(text, start)
        case "</think>":
            return [], start
    return _json_calls(text, _after_space(text, start))


def _json_calls(text: str, start: int) -> tuple[list[Call], int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        return [_unreadable(f"Invalid JSON: {error}.")], _recovery(text, start)
    return list(map(_call, value if isinstance(value, list) else [value])), end


def _recovery(text: str, start: int) -> int:
    """Where to read on after a broken call, so that nothing inside it runs."""
    ending = re.compile("</tool_call>|(?=</think>)").search(text, start)
    return ending.end() if ending else len(text)


def _call(value: Any) -> Call:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        return _unreadable('A call must be a JSON object with a "name".')
    name, arguments = value["name"], value.get("arguments", value.get("parameters")) or {}
    if isinstance(arguments, str):
        try:
            arguments = _DECODER.decode(arguments)
        except (ValueError, RecursionError) as error:
            return Call(name, {}, f"The arguments are not valid JSON: {error}.")
    if not isinstance(arguments, dict):
        return Call(name, {}, '"arguments" must be a JSON object.')
    return Call(name, arguments)


def _unreadable(problem: str) -> Call:
    return Call("", {}, f"{problem} {HOW_TO_ACT}")


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def cut(text: str, limit: int) -> str:
    """Valid Unicode of at most `limit` characters, which says so if it was cut."""
    if len(text) > limit:
        note = f"\n[cut: {len(text):,} characters in all]"
        text = text[: limit - len(note)] + note
    return text.encode(errors="replace").decode()


def join_results(results: Sequence[str]) -> str:
    """One observation. Several results are numbered, under headers that none can forge."""
    if len(results) == 1:
        return cut(results[0], MAX_RESULT)
    limit = min(MAX_RESULT, MAX_OBSERVATION // len(results) - 50)
    bodies = (cut(_HEADER.sub(" ", result), limit) for result in results)
    return "\n".join(f"[result {number}]\n{body}" for number, body in enumerate(bodies, 1))


def split_results(observation: str, calls: int) -> list[str]:
    """The result of each of an action's calls. One that was refused whole answers them all."""
    parts = re.split(r"(?:^|\n)\[result \d+\]\n", observation)[1:] if calls > 1 else []
    return parts if len(parts) == calls else [observation] * calls
