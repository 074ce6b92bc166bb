"""Which of a suite's cases are wanted, and what every suite offers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from tomori_env.bench_cases.case import DIFFICULTIES, FORMS, LANGUAGES, Case, Form, Language
from tomori_env.bench_cases.records import Record
from tomori_env.bench_cases.songs import Song
from tomori_env.errors import TomoriError

SUBSET = "subset"
"""The tag of the steps in a song's stratified subset."""


class Suite(Protocol):
    """A source of cases.

    Attributes:
        name: What `open_suite` needs to open it again, from any working directory.
        folder: None for a suite that comes with the package.
        checksum: Changes with the suite's content, but not with the filters or the machine.
    """

    name: str
    folder: Path | None
    checksum: str
    endless: bool

    def case(self, id: str) -> Case:
        """Any case of the suite, whatever the filters."""

    def draw(self, rng: np.random.Generator) -> Case:
        """A case that passes the filters. It depends on nothing but `rng`."""

    def ids(self) -> Iterator[str]:
        """The cases that pass the filters, in a stable order, the forms of a step together."""

    def song(self, case: Case) -> Song:
        """The song of one of the suite's cases."""


@dataclass(frozen=True)
class Selection:
    """The filters of `open_suite`."""

    forms: tuple[Form, ...]
    language: Language
    family: str | None
    difficulty: str | None
    subset: bool

    @classmethod
    def of(
        cls,
        families: Collection[str],
        form: str | None,
        language: str,
        family: str | None,
        difficulty: str | None,
        subset: bool,
    ) -> "Selection":
        """Check each filter, in any letter case, against what there is to choose from."""
        form, family = _choice("form", form, FORMS), _choice("family", family, families)
        language = _choice("language", str(language), LANGUAGES) or language
        return cls(
            tuple(known for known in FORMS if form in (None, known)),
            next(known for known in LANGUAGES if known == language),
            family,
            _choice("difficulty", difficulty, DIFFICULTIES),
            subset,
        )

    def __str__(self) -> str:
        given = ["/".join(self.forms), self.language, self.family, self.difficulty]
        return ", ".join(filter(None, [*given, SUBSET * self.subset]))

    def passes(self, record: Record) -> bool:
        return (
            (self.family is None or self.family in record.step.families)
            and self.difficulty in (None, record.step.difficulty)
            and (not self.subset or SUBSET in record.tags)
        )


def _choice(what: str, given: str | None, known: Collection[str]) -> str | None:
    found = [name for name in known if name.lower() == str(given).lower()]
    if given is not None and not found:
        raise TomoriError(f"There is no {what} {given!r}. Choose from: {', '.join(known)}.")
    return found[0] if found else None
