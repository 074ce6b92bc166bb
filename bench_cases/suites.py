"""Opening a suite of cases, by name or from a folder."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from tomori_env.bench_cases.case import Case, Form, Language, case_id
from tomori_env.bench_cases.edits import FAMILIES
from tomori_env.bench_cases.records import Record, SongSteps
from tomori_env.bench_cases.selection import Selection, Suite
from tomori_env.bench_cases.songs import Song
from tomori_env.bench_cases.suite_files import MANIFEST, read_suite
from tomori_env.errors import TomoriError
from tomori_env.storage import cache_folder

__all__ = ["DATA", "SUITES", "Suite", "open_suite"]

DATA = Path(__file__).parent / "data"
_ENDLESS = ("train", "validation")
SUITES = (*sorted(path.parent.name for path in DATA.glob(f"*/{MANIFEST}")), *_ENDLESS)
"""The names of the suites that come with the package."""


def open_suite(
    name_or_folder: str | Path,
    *,
    form: str | None = None,
    language: str = "en",
    family: str | None = None,
    difficulty: str | None = None,
    subset: bool = False,
) -> Suite:
    """Open one of `SUITES`, or a folder that `tomori build` wrote. No audio is touched.

    Args:
        name_or_folder: A `Path`, or text such as "./bench", is always a folder.
        form: "IF0", "IF1" or "IF2". All three by default.
        language: "en" or "zh".
        family: Only the steps of this family, such as "eq".
        difficulty: "easy", "medium" or "hard".
        subset: Only each song's stratified subset.
    """
    filters = form, language, family, difficulty, subset
    name = name_or_folder if name_or_folder in SUITES else None
    if name and Path(name, MANIFEST).is_file() and Path.cwd() != DATA:
        raise TomoriError(
            f"{name} is a built-in suite, and also a folder here that holds a suite. Write "
            f"./{name} for the folder, or rename it to use the built-in one."
        )
    if name in _ENDLESS:
        from tomori_env.bench_cases.endless import EndlessSuite

        return EndlessSuite(str(name), Selection.of(FAMILIES, *filters))
    given = Path(os.path.expanduser(name_or_folder))  # noqa: PTH111  Path's raises for ~nobody.
    folder = DATA / name if name else given.resolve()
    if not folder.is_dir():
        raise TomoriError(
            f"There is no suite {str(name_or_folder)!r}. Name one of {', '.join(SUITES)}, "
            "or a folder that `tomori build` wrote."
        )
    stamps = () if name else tuple((p, p.stat().st_mtime_ns) for p in _suite_files(folder))
    contents = _contents(folder, stamps, cache_folder())
    selection = Selection.of(contents.families, *filters)
    return FrozenSuite(str(name or folder), None if name else folder, contents, selection)


class _Contents:
    """What all openings of one suite share, so that a thousand environments hold it once."""

    def __init__(self, folder: Path) -> None:
        songs, self.checksum = read_suite(folder)
        self.songs = {steps.label: steps for steps in songs}
        self.steps = _spread([(steps, record) for steps in songs for record in steps.records])
        found = (family for _, record in self.steps for family in record.step.families)
        self.families = tuple(dict.fromkeys((*FAMILIES, *found)))
        self.cases: dict[str, Case] = {}
        self.selections: dict[Selection, list[str]] = {}

    @cached_property
    def index(self) -> dict[str, tuple[SongSteps, Record, Form, Language]]:
        return {
            case_id(steps.label, record.number, form, language): (steps, record, form, language)
            for steps, record in self.steps
            for language, requests in record.requests.items()
            for form in requests
        }

    def ids(self, selection: Selection) -> list[str]:
        if selection not in self.selections:
            self.selections[selection] = [
                id
                for id, (_, record, form, language) in self.index.items()
                if language == selection.language
                and form in selection.forms
                and selection.passes(record)
            ]
        return self.selections[selection]


class FrozenSuite:
    """A `Suite` whose cases are stored."""

    endless = False

    def __init__(
        self, name: str, folder: Path | None, contents: _Contents, selection: Selection
    ) -> None:
        self.name, self.folder, self.checksum = name, folder, contents.checksum
        self._contents, self._ids = contents, contents.ids(selection)
        if not self._ids:
            raise TomoriError(f"No case of the suite {name} passes these filters: {selection}.")

    def __deepcopy__(self, memo: object) -> "FrozenSuite":
        return self

    def case(self, id: str) -> Case:
        cases, index = self._contents.cases, self._contents.index
        if not isinstance(id, str) or id not in index:
            raise TomoriError(
                f"The suite {self.name} has no case {id!r}. Its ids look like {self._ids[0]!r}."
            )
        if id not in cases:
            steps, record, form, language = index[id]
            earlier = (steps.by_number[n].requests.get(language, {}) for n in record.history)
            requests = [
                texts[form] for texts in (*earlier, record.requests[language]) if form in texts
            ]
            try:
                cases[id] = steps.case(record, form, language, requests)
            except (LookupError, ValueError) as error:
                raise TomoriError(
                    f"The suite {self.name} is damaged: a step of {steps.label} does not fit its "
                    f"project ({error!r})."
                ) from error
        return cases[id]

    def draw(self, rng: np.random.Generator) -> Case:
        return self.case(self._ids[rng.integers(len(self._ids))])

    def ids(self) -> Iterator[str]:
        return iter(self._ids)

    def song(self, case: Case) -> Song:
        return self._contents.songs[case.song].song


def _suite_files(folder: Path) -> list[Path]:
    return [*folder.glob(MANIFEST), *sorted(folder.glob("songs/*/[!.]*"))]


@lru_cache(maxsize=8)
def _contents(folder: Path, *state: object) -> _Contents:
    """Read again when the files change, or the cache, in which built-in songs are found."""
    return _Contents(folder)


def _spread(steps: list[tuple[SongSteps, Record]]) -> list[tuple[SongSteps, Record]]:
    """Shuffle, so that any first part has each family in about its share of the whole."""
    strata = defaultdict(list)
    for song, record in sorted(
        steps, key=lambda s: zlib.crc32(f"{s[0].label} {s[1].number}".encode())
    ):
        strata[record.step.families[:1]].append((song, record))
    ranked = [
        ((rank + 0.5) / len(members), step)
        for members in strata.values()
        for rank, step in enumerate(members)
    ]
    return [step for _, step in sorted(ranked, key=lambda pair: pair[0])]
