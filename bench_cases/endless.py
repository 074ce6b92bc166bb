"""`train` and `validation`: pools of steps on built-in songs, made from seeds when first needed."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from random import Random

import numpy as np
from pydantic import TypeAdapter

from tomori_env import disk_cache
from tomori_env.audio.mixer import ENGINE_VERSION
from tomori_env.bench_cases.case import FORMS, LANGUAGES, Case, Form, Language, case_id
from tomori_env.bench_cases.instructions import SPLITS, Split
from tomori_env.bench_cases.records import Record, SongSteps
from tomori_env.bench_cases.selection import Selection
from tomori_env.bench_cases.songs import SYNTH_VERSION, Song, builtin_song
from tomori_env.bench_cases.wording import request_for
from tomori_env.errors import TomoriError
from tomori_env.storage import cache_folder, replacing

POOL_VERSION = 1
"""Rises whenever a pool's number could give other steps."""
FIRST_SEED = 1_000_000
"""Songs from this seed up go in turn to `train` and `validation`. Other suites stay under it."""

POOLS_PER_SONG = 4
VISIT = 16
"""How many draws in a row come from one pool, whose audio then stays in the caches."""
FIRST_POOLS = 16
WINDOW = 64
"""Draws choose among at most this many of the newest pools, whose songs fit the disk cache."""

_VERSIONS = f"{POOL_VERSION}.{SYNTH_VERSION}.{ENGINE_VERSION}"
_GROUP = 4
_STEPS_PER_POOL = 100
_WORDINGS = 10_000
_NEVER = {("gain_pan", "medium"), ("gate", "medium")}  # Faders are not inserted; gates are by rule.
_ID = re.compile(
    rf".+-(\d{{7,18}})-(\d{{3}})-({'|'.join(FORMS)})-({'|'.join(LANGUAGES)})-?(\d{{0,9}})"
)


class EndlessSuite:
    """A `Suite` without end. Each pool is a walk of about 30 steps from a partial mix of a song."""

    endless = True
    folder: Path | None = None

    def __init__(self, name: str, selection: Selection) -> None:
        if selection.subset:
            raise TomoriError(f"The suite {name} is endless, and has no subset.")
        if (selection.family, selection.difficulty) in _NEVER:
            raise TomoriError(f"No case of the suite {name} passes these filters: {selection}.")
        self.name, self._selection = name, selection
        self._split: Split = next(split for split in SPLITS if split == name)
        self._first_seed = FIRST_SEED + (name == "validation")
        identity = f"{name} {_VERSIONS} {_phrasings()}"
        self.checksum = hashlib.sha256(identity.encode()).hexdigest()[:16]

    def case(self, id: str) -> Case:
        if found := _ID.fullmatch(str(id)):
            seed, number, wording = int(found[1]), int(found[2]), int(found[5] or 0)
            form = next(form for form in FORMS if form == found[3])
            language = next(language for language in LANGUAGES if language == found[4])
            ours = seed >= FIRST_SEED and (seed - self._first_seed) % 2 == 0
            ours &= id == case_id(builtin_song(seed).name, number, form, language, wording)
            if ours and number // _STEPS_PER_POOL < POOLS_PER_SONG:
                pool = _pool(seed, number // _STEPS_PER_POOL)
                if number in pool.by_number:
                    return self._case(pool, pool.by_number[number], form, language, wording)
        example = case_id(builtin_song(self._first_seed).name, 1, "IF0", "en")
        raise TomoriError(
            f"The suite {self.name} has no case {id!r}. Its ids look like {example!r}."
        )

    def draw(self, rng: np.random.Generator) -> Case:
        """New pools open as the square root of `rng`'s draws, so their cost per draw vanishes.

        They open in the same order for every seed, so workers share the work and the audio.
        """
        seeds = rng.bit_generator.seed_seq
        assert isinstance(seeds, np.random.SeedSequence)
        # The count lives in the generator: seeding restarts it, and a copy carries it on.
        visit = seeds.spawn(1)[0].spawn_key[-1] // VISIT
        opened = FIRST_POOLS + math.isqrt(visit)
        random = Random(f"{seeds.entropy} {seeds.spawn_key} {visit}")
        pool, records = next(self._pools(random.randrange(max(0, opened - WINDOW), opened)))
        forms = self._selection.forms
        record, form, wording = rng.integers([len(records), len(forms), _WORDINGS]).tolist()
        return self._case(pool, records[record], forms[form], self._selection.language, wording)

    def ids(self) -> Iterator[str]:
        for pool, records in self._pools(0):
            for record, form in itertools.product(records, self._selection.forms):
                yield case_id(pool.label, record.number, form, self._selection.language)

    def song(self, case: Case) -> Song:
        return builtin_song(int(case.song.rpartition("-")[2]))

    def _pools(self, first: int) -> Iterator[tuple[SongSteps, list[Record]]]:
        """The pools that have steps which pass the filters, each with those steps."""
        for index in itertools.count(first):
            # Songs take turns within a group, so that even a few pools cover several.
            group, turn = divmod(index, _GROUP * POOLS_PER_SONG)
            place, song = divmod(turn, _GROUP)
            pool = _pool(self._first_seed + 2 * (group * _GROUP + song), place)
            if records := list(filter(self._selection.passes, pool.records)):
                yield pool, records

    def _case(
        self, pool: SongSteps, record: Record, form: Form, language: Language, wording: int
    ) -> Case:
        requests = [
            request_for(pool, number, form, language, self._split, wording)
            for number in (*record.history, record.number)
        ]
        return pool.case(record, form, language, requests, wording)


@cache
def _phrasings() -> str:
    files = sorted((Path(__file__).parent / "instructions" / "data").rglob("[!.]*.toml"))
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()


@cache
def _stored() -> TypeAdapter[tuple[str, tuple[Record, ...]]]:
    return TypeAdapter(tuple[str, tuple[Record, ...]])


def _pool(seed: int, place: int) -> SongSteps:
    return _loaded(seed, place, cache_folder())


@lru_cache(maxsize=WINDOW + FIRST_POOLS)
def _loaded(seed: int, place: int, folder: Path) -> SongSteps:
    song, path = builtin_song(seed), folder / "pools" / f"v{_VERSIONS}-{seed}-{place}.json"
    start, records = _read(path) or _make(song, place, path)
    return SongSteps(song, tuple(s.role for s in song.stems), {SongSteps.START: start}, records)


def _read(path: Path) -> tuple[str, tuple[Record, ...]] | None:
    with suppress(OSError, ValueError):  # Absent or cut off: it is made again.
        disk_cache.mark_used(path)
        return _stored().validate_json(path.read_bytes())
    return None


def _make(song: Song, place: int, path: Path) -> tuple[str, tuple[Record, ...]]:
    """Processes that want the same pool make it once."""
    from tomori_env.bench_cases.building.builder import build_pool

    with disk_cache.filling(path, 0):
        if stored := _read(path):
            return stored
        start, records = build_pool(song, place, first_number=place * _STEPS_PER_POOL + 1)
        with replacing(path) as scratch:
            scratch.write_bytes(_stored().dump_json((start.text, records)))
    return start.text, records
