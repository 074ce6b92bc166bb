"""What fine-tuning learns from: the oracle's episodes or exported ones, and their tokens."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from transformers import PreTrainedTokenizerBase

from tomori_env.agents.hf.template import encode, render
from tomori_env.agents.registry import AgentSpec
from tomori_env.bench_cases.case import Case
from tomori_env.bench_cases.suites import Suite
from tomori_env.env.mix import TomoriMixEnv
from tomori_env.errors import TomoriError
from tomori_env.evaluation.chats import messages_of
from tomori_env.evaluation.episode import run_episode
from tomori_env.tools.actions import action
from tomori_env.tools.workflows import workflow_named
from tomori_env.training.likelihood import Example
from tomori_env.training.sft_scripts import known_by_name, script_for

Chat = dict[str, Any]
"""`messages` and `tools`, as `tomori export` writes them."""

_FIRST_LOT, _LARGEST_LOT = 64, 1024


class BriefOracle:
    """Edits and delivers, in a fifth of the oracle's tokens, with Lua that needs no readback."""

    def __init__(self, case: Case, *, measure_first: bool = False) -> None:
        code = script_for(case.edits, case.before, case.request) if case.edits else case.solution
        measure = [action("measure_audio")] if measure_first else []
        self._actions = iter([*measure, action("run_lua", code=code)])

    def act(self, observation: str) -> str:
        return next(self._actions, action("deliver"))


def mixed_cases(suite: Suite, seed: int) -> Iterator[Case]:
    """Draws without end. They come in runs from one song, so ever larger lots are shuffled."""
    rng, size = np.random.default_rng(seed), _FIRST_LOT
    while True:
        lot = [suite.draw(rng) for _ in range(size)]
        yield from (lot[at] for at in rng.permutation(size))
        size = min(4 * size, _LARGEST_LOT)


def demonstrations(
    env: TomoriMixEnv, *, brief: bool = True, seed: int = 0, kept: Callable[[], float] = lambda: 1.0
) -> Iterator[Chat]:
    """Episodes that an oracle really plays, without end.

    `kept` gives the share that remains of a brief episode's other tracks, sections, earlier
    requests and last turn. They are most of its tokens, so the Lua is learned sooner without them.
    """
    measure_first, dice = workflow_named(env.rules.workflow).measure_first, Random(seed)
    for case in mixed_cases(env.suite, seed):
        agent = (
            BriefOracle(case, measure_first=measure_first)
            if brief
            else AgentSpec("oracle").create(env.rules, case=case)
        )
        share = kept() if brief else 1.0
        observation, _ = env.reset(options={"case": _thinned(case, share, dice)})
        messages = messages_of(run_episode(env.session, observation, agent), env.rules.prompt)
        if env.session.steps > 1 and dice.random() > share:
            del messages[-2:]
        yield {"messages": messages, "tools": env.rules.schemas}


def _thinned(case: Case, kept: float, dice: Random) -> Case:
    """A smaller case that the same script answers. It can be played, but not scored."""
    edited = {edit.track for edit in case.edits}
    # Only IF0 is sure to name no track but those that it edits.
    if case.form != "IF0" or not edited or not all(known_by_name(case.before, i) for i in edited):
        return case
    tracks = [i for i in range(len(case.before.tracks)) if i in edited or dice.random() < kept]
    history = tuple(request for request in case.history if dice.random() < kept)
    before = case.before.with_tracks(tracks)
    before = before if dice.random() < kept else before.with_markers([])
    return replace(case, before=before, history=history)


def examples_of(tokenizer: PreTrainedTokenizerBase, chat: Chat, context: int) -> list[Example]:
    """Each reply after exactly the tokens that `hf:MODEL` would be given for it.

    That is one example, unless the chat template rewrites earlier turns.
    """
    messages, tools = chat["messages"], chat.get("tools") or []
    examples: list[Example] = []
    for at in (at for at, message in enumerate(messages) if message["role"] == "assistant"):
        asked = render(tokenizer, messages[:at], tools, asking=True)
        answered = render(tokenizer, messages[: at + 1], tools, asking=False)
        if not answered.startswith(asked):
            raise TomoriError("The chat template opens a reply in one way, and records another.")
        prompt = tuple(encode(tokenizer, asked))
        tokens = (*prompt, *encode(tokenizer, answered.removeprefix(asked).rstrip()))
        if len(tokens) > context:
            raise TomoriError(f"A chat is longer than the model's context of {context:,} tokens.")
        own = tuple(range(len(prompt), len(tokens)))
        if examples and prompt[: len(examples[-1].tokens)] == examples[-1].tokens:
            own = examples.pop().own + own
        examples.append(Example(tokens, own))
    return examples


def exported(
    tokenizer: PreTrainedTokenizerBase, path: Path, *, context: int, seed: int = 0
) -> Iterator[Example]:
    """The examples in a file, shuffled anew for each pass, without end. All are checked first."""
    examples: list[Example] = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            examples += examples_of(tokenizer, json.loads(line), context) if line.strip() else []
        except TomoriError as error:
            raise TomoriError(f"Line {number} of {path}: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise TomoriError(
                f"Line {number} of {path} is not a chat as `tomori export` writes it: {error!r}"
            ) from error
    if not examples:
        raise TomoriError(f"{path} holds no reply to learn from.")
    rng = np.random.default_rng(seed)
    return (examples[at] for _ in count() for at in rng.permutation(len(examples)))
