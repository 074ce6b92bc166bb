import json
import logging
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from model_server import ModelServer, call, completion, failure, replies

from tomori_env.agents import openai
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.tools.actions import Call, join_results, parse_action

TOOLS = [{"type": "function", "function": {"name": "deliver"}}]
KEY = "sk-test-0123456789"
LOOK = completion(None, [call("inspect_project")])
DELIVER = [Call("deliver", {})]


def new_agent(**options):
    return openai.OpenAIAgent("m", prompt="P", tools=TOOLS, text_prompt="T", **options)


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(openai, "_FIRST_WAIT_S", 0.001)

    def start(*answers, key=None, context_chars=None, **settings):
        server = ModelServer(replies(*answers), key=key, context_chars=context_chars)
        stack.enter_context(server)
        return new_agent(base_url=server.url, **settings), server

    with ExitStack() as stack:
        yield start


def test_a_request_holds_only_what_was_set(chat):
    agent, server = chat(LOOK)
    agent.act("go")
    messages = [{"role": "system", "content": "P"}, {"role": "user", "content": "go"}]
    assert server.requests == [{"model": "m", "messages": messages, "tools": TOOLS}]


def test_text_mode_sends_the_settings_and_no_schemas(chat):
    settings = {"temperature": 0, "max_tokens": 9, "extra_body": {"top_k": 3}}
    agent, server = chat(completion("```lua\nreturn 1\n```"), text_mode=True, **settings)
    assert parse_action(agent.act("go")) == [Call("run_lua", {"code": "return 1"})]
    agent.act("1")
    body = server.requests[-1]
    messages = body.pop("messages")
    assert body == {"model": "m", "temperature": 0, "max_tokens": 9, "top_k": 3}
    assert (messages[0]["content"], messages[-1]) == ("T", {"role": "user", "content": "1"})


@pytest.mark.parametrize("ids", [["a", "b", "c"], ["a", "a", "a"], ["", "", ""]])
def test_each_of_several_calls_is_answered_by_id(chat, ids):
    agent, _ = chat(completion(None, [call("inspect_project", id=id) for id in ids]))
    assert len(parse_action(agent.act("go"))) == 3
    results = ["one", "[result 1]\ntwo", "three"]
    agent.act(join_results(results))
    calls, answers = agent.messages[2]["tool_calls"], agent.messages[3:6]
    assert [answer["tool_call_id"] for answer in answers] == [each["id"] for each in calls]
    assert [answer["content"].strip() for answer in answers] == results


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"track": "贝斯"}, {"track": "贝斯"}),
        ('{"code": "a\nb</think>"}', {"code": "a\nb</think>"}),
        *[(blank, {}) for blank in ("", " ", None, "null")],
        *[(broken, None) for broken in ('{"code": "rea', "[1]", 7)],
    ],
)
def test_untidy_arguments_reach_the_environment_and_are_sent_back_valid(chat, arguments, expected):
    agent, _ = chat(completion(None, [call("run_lua", arguments)]))
    (parsed,) = parse_action(agent.act("go"))
    assert (None if parsed.problem else parsed.arguments) == expected
    agent.act("result")


def test_reasoning_and_signatures_are_sent_back(chat):
    signed = call("inspect_project") | {"extra_content": {"signature": "s"}}
    agent, server = chat(completion(None, [signed], reasoning_content="Hm \ud83d", refusal=None))
    agent.act("go")
    agent.act("result")
    sent = {"role": "assistant", "content": "", "reasoning_content": "Hm ?", "tool_calls": [signed]}
    assert server.requests[-1]["messages"][2] == sent


@pytest.mark.parametrize(
    "content",
    [
        "Done.",
        None,
        '<think>{"name": "run_lua"} ```lua\nx()\n```</think>Done.',
        '<tool_call>{"name": "run_lua"}</tool_call></think>Done.',
        [{"type": "thinking", "text": "```lua\nx()\n```"}, {"type": "text", "text": "Done."}],
    ],
)
def test_a_reply_with_no_call_delivers_and_is_counted(chat, content):
    agent, _ = chat(completion(content, []))
    assert parse_action(agent.act("go")) == DELIVER
    assert agent.usage["replies_without_call"] == 1


def test_a_script_quoted_in_the_closing_words_does_not_run_again(chat):
    edit = completion(None, [call("run_lua", '{"code": "x()"}')])
    agent, _ = chat(edit, completion("I ran:\n```lua\nx()\n```"))
    agent.act("go")
    assert parse_action(agent.act("OK")) == DELIVER


@pytest.mark.parametrize(
    ("answer", "count", "told"),
    [
        (completion("Let me", finish="length"), "replies_cut_off", "cut off"),
        (completion("Perhaps ```lua\nx()\n``` or", finish="length"), "replies_cut_off", "cut off"),
        (completion(None, [call("a"), call("b", "{")], finish="length"), "replies_cut_off", "cut"),
        (failure(400, "tool_use_failed"), "replies_unreadable", "not be read"),
        (failure(500, "Failed to parse tool call arguments"), "replies_unreadable", "not be read"),
    ],
)
def test_a_spoilt_reply_neither_runs_nor_delivers(chat, answer, count, told):
    agent, server = chat(answer, LOOK)
    assert parse_action(agent.act("go")) == []
    agent.act("No tool call found.")
    assert told in server.requests[1]["messages"][-1]["content"]
    assert (agent.usage[count], agent.usage["replies_without_call"]) == (1, 0)


def test_replies_without_usage_are_counted(chat):
    agent, _ = chat(LOOK, completion("Done.", usage=False))
    agent.act("go")
    agent.act("result")
    counted = {name: count for name, count in agent.usage.items() if count}
    tokens = {"prompt_tokens": 100, "completion_tokens": 10}
    assert counted == tokens | {"replies": 2, "replies_without_usage": 1, "replies_without_call": 1}


@pytest.mark.parametrize("text_mode", [False, True])
@pytest.mark.parametrize("context_chars", [400, 1500, 8000])
def test_a_full_context_is_survived(chat, text_mode, context_chars):
    answer = completion('{"name": "inspect_project"}') if text_mode else LOOK
    agent, server = chat(answer, text_mode=text_mode, context_chars=context_chars)
    results = [f"{step} " + "x" * 3000 for step in range(20)]
    for observation in ["the request", *results]:
        assert parse_action(agent.act(observation)) == [Call("inspect_project", {})]
    sent = server.requests[-1]["messages"]
    assert sent[1]["content"].startswith("the request")
    assert (sent[-1]["content"] == results[-1]) == (context_chars == 8000)
    assert [message["content"] for message in agent.messages[3::2]] == results
    assert agent.usage["shortenings"] == len(server.requests) - 21 > 0


def test_a_context_too_small_for_the_request_is_refused(chat):
    agent, _ = chat(LOOK, context_chars=100)
    with pytest.raises(TomoriError, match="cannot hold even"):
        agent.act("x" * 200)


@pytest.mark.parametrize("answer", [completion(None, [call("deliver")]), completion("Done.")])
def test_a_follow_up_keeps_the_conversation_until_it_is_too_long(chat, answer):
    agent, server = chat(answer, context_chars=2000)
    for request in ["first", "second", "third" * 370]:
        agent.act(request)
        agent.end_request("Delivered.")
    asked = [
        [message["content"][:5] for message in body["messages"] if message["role"] == "user"]
        for body in server.requests
    ]
    assert (asked[1], asked[-1]) == (["first", "secon"], ["third"])


@pytest.mark.parametrize(
    "answer",
    [
        failure(429, "Too many tokens per minute."),
        failure(500, "Oops."),
        failure(200, "Upstream failed."),
        completion("", finish="error"),
        (0, None),
    ],
)
def test_passing_failures_are_retried_and_then_blamed_on_no_policy(chat, answer):
    agent, server = chat(answer, LOOK, answer, retries=3)
    assert parse_action(agent.act("go")) == [Call("inspect_project", {})]
    with pytest.raises(InfrastructureError, match="After 4 attempts"):
        agent.act("result")
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (failure(401, "No."), "OPENAI_API_KEY"),
        (failure(404, "No such model."), "Check the model 'm'"),
        (failure(400, "Unknown field top_k."), "top_k"),
        (failure(429, "insufficient_quota"), "quota"),
        (failure(500, "tools param requires --jinja flag"), "text_mode"),
        ((0, None), "server is running"),
    ],
)
def test_what_retrying_cannot_mend_is_the_callers_error(chat, answer, advice):
    agent, _ = chat(answer)
    with pytest.raises(TomoriError, match=advice) as caught:
        agent.act("go")
    assert not isinstance(caught.value, InfrastructureError)


def test_the_key_goes_to_the_server_and_nowhere_else(chat, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("MY_KEY", f"{KEY}\r\n")
    echo = completion(f"```lua\nprint('{KEY}')\n```")
    agent, _ = chat(echo, failure(401, f"Bad key {KEY}"), key=KEY, api_key_env="MY_KEY")
    action = agent.act("go")
    with pytest.raises(TomoriError, match=r"Bad key \[key\]") as caught:
        agent.act("result")
    assert caught.value.__context__ is None
    shown = [action, caplog.text, *traceback.format_exception(caught.value)]
    assert KEY not in json.dumps([shown, agent.messages])


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key_env": KEY},
        {"api_key": KEY},
        {"temperature": "warm"},
        {"api_key_env": "TOMORI_UNSET_KEY"},
        {"base_url": f"http://me:{KEY}@127.0.0.1:1/v1"},
        {"base_url": f"http://127.0.0.1:1/v1?key={KEY}"},
        {"base_url": "127.0.0.1:1"},
        {"base_url": "http://127.0.0.1:port"},
        {"base_url": None},
        {"extra_body": {"stream": True}},
    ],
)
def test_bad_settings_are_refused_before_any_request(monkeypatch, settings):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(TomoriError) as caught:
        new_agent(**{"base_url": "http://127.0.0.1:1/v1"} | settings)
    assert KEY not in str(caught.value)


def test_one_model_serves_many_threads():
    with (
        ModelServer(lambda body: completion(body["messages"][1]["content"])) as server,
        ThreadPoolExecutor(16) as pool,
    ):
        actions = [json.dumps({"name": f"tool{number}"}) for number in range(64)]
        answers = pool.map(lambda text: new_agent(base_url=server.url).act(text), actions)
        assert list(answers) == actions


@pytest.mark.parametrize("first", [LOOK, completion("Let me", finish="length")])
def test_an_episode_goes_on_after_an_outage_in_the_same_agent_or_another(chat, first):
    agent, server = chat(first, failure(503, "Down."), LOOK, retries=0)
    agent.act("go")
    with pytest.raises(InfrastructureError):
        agent.act("result")
    other = new_agent(base_url=server.url)
    other.resume(*json.loads(json.dumps([agent.messages, agent.usage])))
    assert agent.act("result") == other.act("result")
    assert server.requests[1] == server.requests[2] == server.requests[3]
    assert (agent.messages, agent.usage) == (other.messages, other.usage)


@pytest.mark.parametrize(
    "answer",
    [
        completion(None, [None]),
        completion(None, [{"function": "deliver"}]),
        completion(["text"]),
        (200, completion("Hi")[1] | {"usage": "many"}),
    ],
)
def test_an_answer_of_the_wrong_shape_is_the_servers_failure(chat, answer):
    agent, _ = chat(answer, retries=0)
    with pytest.raises(InfrastructureError):
        agent.act("go")
