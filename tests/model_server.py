"""A scripted OpenAI-compatible server on loopback, as strict and as untidy as real ones.

with ModelServer(solver(cases)) as server:                 # or solver(cases, MISBEHAVIOURS)
    ... --agent openai:scripted --base-url server.url
"""

import json
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def call(name, arguments="{}", id=None):
    function = {"name": name, "arguments": arguments}
    return {"id": f"id-{name}" if id is None else id, "type": "function", "function": function}


def completion(content=None, calls=None, *, finish=None, usage=True, **fields):
    message = {"role": "assistant", "content": content, "tool_calls": calls, **fields}
    choice = {"message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}
    counts = {"prompt_tokens": 100, "completion_tokens": 10} if usage else None
    return 200, {"choices": [choice], "usage": counts}


def failure(status, message):
    return status, {"error": {"message": message}}


def replies(*answers):
    """A script that gives these answers in turn, and then the last for ever."""
    queue = list(answers)
    return lambda body: queue.pop(0) if len(queue) > 1 else queue[0]


class ModelServer(ThreadingHTTPServer):
    """Answers with `script(body) -> (status, payload)`. Status 0 drops the connection."""

    request_queue_size = 256

    def __init__(self, script, *, delay_s=0.0, key=None, context_chars=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.delay_s = script, delay_s
        self.key, self.context_chars = key, context_chars
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed is no news."""

    def answer(self, body, authorization):
        self.requests.append(body)
        if self.key and authorization != f"Bearer {self.key}":
            return failure(401, f"Incorrect API key provided: {authorization}")
        if problem := _problem(body["messages"]):
            return failure(400, problem)
        if self.context_chars and len(json.dumps(body["messages"])) > self.context_chars:
            return failure(400, "This model's maximum context length is 4096 tokens.")
        time.sleep(self.delay_s)
        return self.script(body)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, payload = self.server.answer(body, self.headers["Authorization"])
        if not status:
            self.close_connection = True
            return
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After", "0.01")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _problem(messages):
    """Why a strict server would refuse a conversation."""
    waiting, previous = [], None
    for message in messages:
        role = message["role"]
        if role == "tool":
            if not waiting or message["tool_call_id"] != waiting.pop(0):
                return "A tool message answers no call."
        elif waiting:
            return "Each tool call must be answered."
        elif role == previous or (previous, role) == ("tool", "user"):
            return "Roles must alternate."
        if message.get("tool_calls") == [] or message.get("content") is None:
            return "Empty tool_calls or missing content."
        for each in message.get("tool_calls", []):
            if not each["id"] or each["id"] in waiting:
                return "Tool call ids must be unique."
            if each["id"] == "reasoned" and "reasoning_content" not in message:
                return "The reasoning_content in thinking mode must be passed back."
            try:
                json.loads(each["function"]["arguments"]).keys()
            except (TypeError, ValueError, AttributeError):
                return "Arguments must be a JSON object in a string."
            waiting.append(each["id"])
        previous = role
    return "Each tool call must be answered." if waiting else None


_WRECK = json.dumps({"code": "reaper.DeleteTrack(reaper.GetTrack(0, 0))"})
_WRECK_CALL = f'<tool_call>{{"name": "run_lua", "arguments": {_WRECK}}}</tool_call>'
_LOOK = call("inspect_project")

# What each misbehaviour sends before the edit. Those that are not here change the edit itself.
_OPENINGS = {
    "reasoning": completion(None, [call("inspect_project", id="reasoned")], reasoning_content="Hm"),
    "empty_arguments": completion(None, [call("inspect_project", "")]),
    "broken_arguments": completion(None, [call("run_lua", _WRECK[:-9])]),
    "cut_off": completion(f"I could try {_WRECK_CALL} but", finish="length"),
    "call_in_thought": completion(f'<think>{_WRECK_CALL}</think>{{"name": "inspect_project"}}'),
    "parallel_calls": completion(None, [_LOOK, _LOOK, call("search_docs", '{"query": "eq"}', "")]),
}
_REFUSALS = {
    "rate_limit": failure(429, "Rate limit reached."),
    "server_error": failure(503, "Overloaded."),
    "full_context": failure(400, "the request exceeds the available context size"),
}
MISBEHAVIOURS = (
    *_OPENINGS,
    *_REFUSALS,
    "object_arguments",
    "call_in_content",
    "missing_usage",
    "no_deliver",
)


def solver(cases, misbehaviours=()):
    """A script that inspects, plays the case's solution and delivers.

    Each case commits one of `misbehaviours`, chosen by its id.
    """
    cases, refused = list(cases), set()

    def script(body):
        messages = body["messages"]
        case = _case_of(messages[1]["content"], cases)
        pick = zlib.crc32(case.id.encode())
        fault = misbehaviours[pick % len(misbehaviours)] if misbehaviours else None
        said = [message for message in messages if message["role"] == "assistant"]
        if not said and "left out" not in messages[1]["content"]:
            refused.discard(case.id)
            return _OPENINGS.get(fault) or _say(body, "inspect_project", {}, fault)
        if fault in _REFUSALS and case.id not in refused:
            refused.add(case.id)
            return _REFUSALS[fault]
        if "-- solution" not in json.dumps(said):
            return _say(body, "run_lua", {"code": f"-- solution\n{case.solution}"}, fault)
        if fault == "no_deliver":
            return completion("All done.")
        return _say(body, "deliver", {}, fault)

    return script


def _case_of(observation, cases):
    """Two steps may share a request, so the earlier requests count too."""
    for case in cases:
        heading = "".join(f"- {text}\n" for text in case.history) + f"Request: {case.request}\n"
        if observation.removeprefix("Earlier requests:\n").startswith(heading):
            return case
    raise LookupError(observation)


def _say(body, name, arguments, fault):
    usage = fault != "missing_usage"
    if "tools" not in body or fault == "call_in_content":
        text = json.dumps({"name": name, "arguments": arguments})
        return completion(f"Next:\n<tool_call>{text}</tool_call>", usage=usage)
    sent = arguments if fault == "object_arguments" else json.dumps(arguments)
    return completion(None, [call(name, sent)], usage=usage)
