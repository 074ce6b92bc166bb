"""A policy that scores each candidate against the request, whatever the number of tracks.

It chooses one of the tracks that are mentioned, then a call or a move on that track, then the
move's amount. Nearly all of it is linear, and it sees few facts about each candidate: training
offers some hundreds of projects and of phrasings, which a larger network would learn by heart.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn

from tomori_env.bench_cases.instructions.intents import REGIONS
from tomori_env.env.numeric.encoder import DESCRIPTIONS
from tomori_env.env.numeric.features import CALLS, EPISODE, TRACK
from tomori_env.env.numeric.knobs import EFFECTS, KNOBS
from tomori_env.env.numeric.moves import AMOUNTS, FITS, LEVELS, MOVES, SIZES, STATED, Move

Batch: TypeAlias = dict[str, Tensor]

_TEXT_GAIN, _FACT_GAIN, _LIKENESS_GAIN = 8.0, 10.0, 200.0
"""Adam moves every weight equally fast, so the few that must travel far are given a lever."""
_NEVER = -1e4
_FACTS, _AMOUNT_FACTS, _HIDDEN = 10, 4, 64


class Choice(NamedTuple):
    """For each observation of a batch."""

    actions: Tensor
    log_prob: Tensor
    entropy: Tensor
    value: Tensor


def _table(columns: Sequence[object], holds: Callable[[Move, object], bool]) -> Tensor:
    """Of shape (columns, moves)."""
    return torch.tensor([[float(holds(move, column)) for move in MOVES] for column in columns])


def _band(move: Move) -> str | None:
    return f"band {move.name.split()[-1]}" if move.knob in REGIONS else None


def _undoes(move: Move, earlier: object) -> bool:
    assert isinstance(earlier, Move)
    if move.knob is None:
        return earlier.knob is not None and earlier.effect == move.effect
    return earlier.knob == move.knob and move.sign * earlier.sign <= 0


_SIGNS = torch.tensor([float(move.sign) for move in MOVES])
_KNOB = _table(list(KNOBS), lambda move, knob: move.knob == knob)
_REGION = _table(REGIONS, lambda move, region: move.knob == region and bool(move.sign))
_EFFECT = _table(EFFECTS, lambda move, effect: move.effect == effect)
_OWN = _table(list(DESCRIPTIONS), lambda move, name: move.name == name)
_BAND = _table(list(DESCRIPTIONS), lambda move, name: _band(move) == name)
_UNDOES = _table(MOVES, _undoes)
_TRAITS = torch.cat([_OWN + _BAND, _KNOB, _EFFECT, _SIGNS[None], 1 - _KNOB.sum(0, keepdim=True)])
"""What moves have in common, so that words learned for one serve the others."""
_HINTS = [1, _FACTS, len(AMOUNTS) - len(SIZES)]
"""The words also bear on which mention is meant, on the weight of each fact, and on where the
amount comes from. They say nothing of a guessed size, so there they could only be learned by heart.
"""
_FITS = torch.tensor(FITS)
_CONTROLS = [len(KNOBS), len(REGIONS), len(EFFECTS), len(EFFECTS), len(MOVES)]


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


class Network(nn.Module):
    """It starts with no preference at all, but for what the observation says is not possible.

    Args:
        size: The length of an observation's `clause`.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.traits, self.likeness = _zeros(size, len(_TRAITS)), _zeros(2)
        self.hints = _zeros(size, sum(_HINTS))
        self.later = _zeros(1)
        self.facts, self.move_facts = _zeros(_FACTS), _zeros(len(MOVES), _FACTS)
        self.amounts = _zeros(_AMOUNT_FACTS, len(AMOUNTS))
        self.move_amounts = _zeros(len(MOVES), _AMOUNT_FACTS, len(AMOUNTS))
        self.calls = _zeros(len(EPISODE) + len(TRACK) + 2 * len(MOVES), len(CALLS))
        self.critic = nn.Sequential(nn.Linear(len(EPISODE) + len(MOVES), _HIDDEN), nn.Tanh())
        # From zero, or its noise would be all the advantage there is until the first reward.
        self.value = _zeros(_HIDDEN, 1)

    def forward(self, seen: Batch, given: Tensor | None = None, *, greedy: bool = False) -> Choice:
        """Judge the `given` actions, or choose some."""
        choices = _Choices(given, greedy)
        each = torch.arange(len(seen["clause"]))
        episode = dict(zip(EPISODE, seen["episode"].T, strict=True))
        meant = self._meant(seen["clause"])
        hints = torch.split(_TEXT_GAIN / 2 * seen["clause"] @ self.hints, _HINTS, 1)

        rows = seen["tracks"][:, :, : len(TRACK)]
        first, later = (rows[:, :, TRACK.index(f"mentioned {at}")] for at in ("first", "later"))
        row = choices.among(later * (_FACT_GAIN * self.later + hints[0]), first + later > 0)
        flags, controls = rows[each, row], seen["controls"][each, row]
        track = dict(zip(TRACK, flags.T, strict=True))

        facts = self._facts(seen, episode, track, controls)
        weights = _FACT_GAIN * (self.facts + self.move_facts / 3) + hints[1][:, None]
        possible = controls[:, -len(MOVES) :] > 0
        moves = (meant + (facts * weights).sum(2)).where(possible, _NEVER).log_softmax(1)
        likely, inserts = moves.exp().detach(), facts[:, :, 1]
        known = torch.cat([seen["episode"], flags, likely, likely * inserts], 1)
        calls = _FACT_GAIN * known @ self.calls
        operation = choices.operation(calls, _open_calls(episode, track, rows), moves)

        move = (operation - len(CALLS)).clamp(0)
        weights = _FACT_GAIN * (self.amounts + self.move_amounts[move])
        scores = (facts[each, move, :_AMOUNT_FACTS, None] * weights).sum(1)
        scores = scores + nn.functional.pad(hints[2], (len(SIZES), 0))
        allowed = _FITS[move] & _known_amounts(episode, track)
        is_call = (operation < len(CALLS))[:, None]
        choices.among(scores, torch.where(is_call, torch.arange(len(AMOUNTS)) == 0, allowed))

        value = self.critic(torch.cat([seen["episode"], likely], 1)) @ self.value
        return Choice(torch.stack(choices.made, 1), choices.log_prob, choices.entropy, value)

    def _meant(self, clause: Tensor) -> Tensor:
        """Each move's score from the words alone."""
        like = clause[:, -len(DESCRIPTIONS) :] @ (
            self.likeness[0] * _OWN + self.likeness[1] * _BAND
        )
        return _TEXT_GAIN * clause @ self.traits @ _TRAITS + _LIKENESS_GAIN * like

    def _facts(self, seen: Batch, episode: Batch, track: Batch, controls: Tensor) -> Tensor:
        """Of shape (batch, moves, facts). The first few also bear on the amount."""
        values, nearness, has, last, _ = torch.split(controls, _CONTROLS, 1)
        prefaced, value = episode["prefaced"][:, None], values @ _KNOB
        undoes = self._meant(seen["earlier"]).detach().softmax(1) @ _UNDOES
        undoes = (undoes + 0.01).log() / 2 * track["mentioned earlier"][:, None]
        facts = [
            *(torch.ones_like(value), (1 - has) @ _EFFECT, 3 * value * _SIGNS, prefaced),
            *((value * _SIGNS < 0).float(), (value == 0).float(), 3 * nearness @ _REGION),
            *(episode["stated hz"][:, None], prefaced * (last @ _EFFECT), prefaced * undoes),
        ]
        return torch.stack([fact.expand_as(value) for fact in facts], 2)


def _open_calls(episode: Batch, track: Batch, rows: Tensor) -> Tensor:
    """Which of `CALLS` could tell anything new."""
    pair = rows[:, :, TRACK.index("mentioned later")].amax(1)
    calls = [
        torch.ones_like(pair),
        1 - episode["inspected"],
        episode["can measure"] * (1 - track["source measured"]),
        episode["can measure"] * (1 - track["loudness measured"]) * pair,
    ]
    return torch.stack(calls, 1) > 0


def _known_amounts(episode: Batch, track: Batch) -> Tensor:
    stated = episode["stated db"] + episode["stated hz"] + episode["stated other"]
    known = [
        *[torch.ones_like(stated)] * len(SIZES),
        *[stated] * len(STATED),
        *[track["source measured"]] * (len(LEVELS) + 1),
        track["loudness measured"],
    ]
    return torch.stack(known, 1) > 0


class _Choices:
    """Makes or replays an action's parts in turn, and adds up their log-probability and entropy."""

    def __init__(self, given: Tensor | None, greedy: bool) -> None:
        self._given, self._greedy = given, greedy
        self.made: list[Tensor] = []
        self.log_prob = self.entropy = torch.zeros(())

    def among(self, scores: Tensor, allowed: Tensor) -> Tensor:
        log_probs = scores.where(allowed, _NEVER).log_softmax(1)
        return self._choose(log_probs, log_probs.argmax(1))

    def operation(self, calls: Tensor, allowed: Tensor, moves: Tensor) -> Tensor:
        """Editing competes with the calls as a whole, so that doubt about the move is no excuse."""
        kinds = nn.functional.pad(calls.where(allowed, _NEVER), (0, 1)).log_softmax(1)
        best = kinds.argmax(1)
        best = best + (best == len(CALLS)) * moves.argmax(1)
        return self._choose(torch.cat([kinds[:, :-1], kinds[:, -1:] + moves], 1), best)

    def _choose(self, log_probs: Tensor, best: Tensor) -> Tensor:
        probs = log_probs.exp()
        if self._given is not None:
            chosen = self._given[:, len(self.made)].long()
        else:
            chosen = best if self._greedy else torch.multinomial(probs, 1)[:, 0]
        self.made.append(chosen)
        self.log_prob = self.log_prob + log_probs.gather(1, chosen[:, None])[:, 0]
        self.entropy = self.entropy - (probs * log_probs).sum(1)
        return chosen
