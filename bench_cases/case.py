"""A case: one step of one song, asked for in one form and one language."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from tomori_env.bench_cases.edits import Difficulty, Edit, Kind
from tomori_env.project import Project

Form: TypeAlias = Literal["IF0", "IF1", "IF2"]
Language: TypeAlias = Literal["en", "zh"]
Excerpts: TypeAlias = tuple[tuple[float, float], ...]

FORMS: tuple[Form, ...] = get_args(Form)
LANGUAGES: tuple[Language, ...] = get_args(Language)
DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)
HISTORY = 3
"""How many earlier requests a case shows."""


@dataclass(frozen=True)
class Case:
    """A task for one episode. A policy may see only `request`, `history` and `before`."""

    song: str
    step: int
    """With `song`, names the transition that the forms and languages share."""
    form: Form
    language: Language
    families: tuple[str, ...]
    kind: Kind
    tags: tuple[str, ...]
    difficulty: Difficulty
    request: str
    history: tuple[str, ...]
    """Earlier requests, oldest first."""
    before: Project = field(repr=False)
    reference: Project = field(repr=False)
    solution: str
    """Lua that takes `before` to `reference`."""
    excerpts: Excerpts
    """The (start_s, end_s) of each scored stretch, warm-up included."""
    silent_tracks: frozenset[int] = frozenset()
    """The indices of the tracks that are silent, or all but, in the scored stretches."""
    wording: int = 0
    """Endless suites ask for one step in many ways, which this numbers."""
    edits: tuple[Edit, ...] = field(repr=False, compare=False, default=())
    """What `solution` does, in physical units. Empty where the step is a script."""
    prepare_audio: Callable[[], None] = field(repr=False, compare=False, default=lambda: None)
    """Makes or finds the song's audio, and verifies it. Call it before rendering."""

    @property
    def id(self) -> str:
        """Enough for the suite to give this case again, in any process. Safe as a file name."""
        return case_id(self.song, self.step, self.form, self.language, self.wording)


def case_id(song: str, step: int, form: str, language: str, wording: int = 0) -> str:
    """The id of a case."""
    return f"{song}-{step:03d}-{form}-{language}" + (f"-{wording}" if wording else "")
