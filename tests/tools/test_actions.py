import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tomori_env.tools.actions import (
    MAX_OBSERVATION,
    Call,
    action,
    join_results,
    parse_action,
    split_results,
)

DELIVER, DELIVERED = action("deliver"), Call("deliver", {})
TRICKY = "print('</tool_call> <think> ```lua 主唱')"


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (DELIVER, [DELIVERED]),
        ('\ufeff {"name": "deliver"}\r\n', [DELIVERED]),
        (f"[{DELIVER}, {DELIVER}]", [DELIVERED] * 2),
        (f"{DELIVER}\n{DELIVER}", [DELIVERED] * 2),
        (f"Done. <tool_call>\n{DELIVER}\n</tool_call><tool_call>[{DELIVER}]", [DELIVERED] * 2),
        (f"Here:\n```json\n{DELIVER}\n```", [DELIVERED]),
        ('{"function": {"name": "deliver", "arguments": "{}"}}', [DELIVERED]),
        ("So:\r\n```Lua\r\nreturn 1\r\n```\r\nok", [Call("run_lua", {"code": "return 1"})]),
        ("```lua return 1```", [Call("run_lua", {"code": "return 1"})]),
        ('{"name": "run_lua", "arguments": {"code": "a\nb"}}', [Call("run_lua", {"code": "a\nb"})]),
        (
            f"<tool_call>{action('run_lua', code=TRICKY)}</tool_call>",
            [Call("run_lua", {"code": TRICKY})],
        ),
        (f"<think>```lua\nreturn 1\n```</think>{DELIVER}", [DELIVERED]),
        (f"perhaps ```lua\nreturn 1\n```\n</think>\n{DELIVER}", [DELIVERED]),
        (f"perhaps ```lua\nreturn 1</think>\n{DELIVER}", [DELIVERED]),
        (f"<think><tool_call>{DELIVER}</tool_call>", []),
        ("I would raise the bass.", []),
    ],
)
def test_calls_are_found_in_each_format(text, calls):
    assert parse_action(text) == calls


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"name": "run_lua", "arguments": {"code": "```lua\nreturn 1\n```', "Invalid JSON"),
        ('{"tool": "deliver"}', '"name"'),
        ('{"name": "deliver", "arguments": [1]}', "must be a JSON object"),
        ('{"name": "run_lua", "arguments": "{\\"code"}', "not valid JSON"),
        ("```lua\nreturn 1", "never closed"),
        ('{"a":' * 30_000, "Invalid JSON"),
        (json.dumps([{"name": "deliver"}] * 33), "at most 32 calls"),
        ("x" * 200_001, "longer than"),
        ("```lua x</think>" * 12_000, "at most 32 calls"),
    ],
    ids=range(9),
)
def test_a_broken_action_says_what_is_wrong(text, problem):
    (call,) = parse_action(text)
    assert problem in call.problem


PIECES = ["\n", "[result 1]", "[result 2]\n", "主", "x" * 3000, "\ud800"]


@settings(derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), min_size=2, max_size=32))
def test_no_result_can_pass_for_another(results):
    observation = join_results([f"{at}:{text}" for at, text in enumerate(results)])
    assert len(observation.encode().decode()) <= MAX_OBSERVATION
    parts = split_results(observation, len(results))
    assert [part.partition(":")[0] for part in parts] == list(map(str, range(len(results))))
