"""The `search_docs` tool, over the API's declarations and the effects' parameters."""

import math
import re
from collections import Counter
from functools import cache
from typing import NamedTuple

from pydantic import Field

from tomori_env.project import PLUGINS, Fx, Parameter, Plugin
from tomori_env.project.effects.plugin import Js
from tomori_env.tools.tool import Arguments, Desk, Tool

_RESULTS = 6
_BUDGET = 2500
"""The characters after which no further result is added."""
_NAME_WEIGHT = 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


class _Page(NamedTuple):
    name: str
    text: str
    words: Counter[str]


def _words(text: str) -> list[str]:
    return [word.lower().removesuffix("s") for word in _WORD.findall(text)]


def _page(name: str, text: str) -> _Page:
    return _Page(name.casefold(), text, Counter(_words(name) * _NAME_WEIGHT + _words(text)))


def _effect_text(plugin: Plugin) -> str:
    fx = Fx.new(plugin, "")
    name = f"JS: {plugin.container.path}" if isinstance(plugin.container, Js) else plugin.name
    lines = [
        f'{plugin.name}: {plugin.doc} Add it with TrackFX_AddByName(track, "{name}", false, -1). '
        "TrackFX_SetParam takes the raw value:"
    ]
    firsts: dict[object, int] = {}
    for index, parameter in enumerate(fx.parameters):
        first = firsts.setdefault((parameter.doc, parameter.scale), index)
        text = _explained(parameter) if first == index else f"as [{first}]"
        default = parameter.scale.formatted(parameter.default)
        lines.append(f"[{index}] {parameter.name}: {text}, default {default}")
    options = plugin.options(fx.state)[:2]
    lines += [
        f'TrackFX_SetNamedConfigParm(track, fx, "{option.name[:-1]}n", "1"), n from 0: {option.doc}'
        for option in options
    ]
    return "\n".join(lines)


def _explained(parameter: Parameter) -> str:
    scale = parameter.scale
    law = f"{scale.unit or 'value'} = {scale.law}, " if scale.law != "raw" else ""
    return f"{parameter.doc} {law}raw {scale.minimum:g}..{scale.maximum:g}"


@cache
def _index() -> tuple[list[_Page], Counter[str]]:
    """Every page, and the number of pages on which each word stands."""
    from tomori_env.reascript.docs import entries

    pages = [_page(plugin.name, _effect_text(plugin)) for plugin in PLUGINS.values()]
    pages += [_page(entry.name, f"{entry.signature}\n  {entry.text}") for entry in entries()]
    return pages, Counter(word for page in pages for word in page.words)


def search(query: str) -> list[str]:
    """The pages that the query names; or else those that best match its words, by BM25."""
    pages, spread = _index()
    names = {query.strip().casefold(), *re.findall(r"\w+", query.casefold())}
    words = sorted(spread.keys() & set(_words(query)))

    def relevance(page: _Page) -> float:
        damping = 0.9 + page.words.total() / 300
        counts = ((word, page.words[word]) for word in words)
        return sum(math.log(len(pages) / spread[w]) * n / (n + damping) for w, n in counts)

    ranked = sorted(filter(relevance, pages), key=relevance, reverse=True)
    named = [page for page in ranked if page.name in names]
    if len(named) == len(query.split()) or any(page.name == query.casefold() for page in named):
        return [page.text for page in named]
    return [page.text for page in (*named, *(page for page in ranked if page not in named))]


class SearchArguments(Arguments):
    """Of `search_docs`."""

    query: str = Field(
        max_length=500, description="A function, key or effect, or English keywords."
    )


def _search_docs(_: Desk, arguments: SearchArguments) -> str:
    shown: list[str] = []
    for text in search(arguments.query)[:_RESULTS]:
        if sum(map(len, shown)) < _BUDGET:
            shown.append(text)
    return "\n".join(shown) or f"Nothing found. Try English words, or one of: {', '.join(PLUGINS)}."


SEARCH_DOCS = Tool(
    "search_docs",
    "Look up ReaScript functions, and effects' parameter indices and scales.",
    SearchArguments,
    _search_docs,
)
