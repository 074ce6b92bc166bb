"""The projects of a run: each delivery, beside its step's before-state and reference."""

import hashlib
from functools import cache, partial
from pathlib import Path
from typing import Any

from tomori_env.bench_cases.case import Case
from tomori_env.bench_cases.suites import open_suite
from tomori_env.delivery import with_own_media
from tomori_env.env.mix import target_of
from tomori_env.errors import TomoriError
from tomori_env.evaluation.folder import RunFolder, episode_name
from tomori_env.evaluation.statistics import Row
from tomori_env.project import Project
from tomori_env.project.files import read_project, write_project
from tomori_env.project.media_paths import with_files
from tomori_env.rewards import Target
from tomori_env.session import Session
from tomori_env.storage import replacing

PROJECTS = "projects"
_RENDERS = "own-renders/"


def packed(session: Session) -> tuple[Project, dict[str, bytes]]:
    """A session's project, and those of its renders that it plays, which would vanish with it."""
    project, renders, scratch = session.project, {}, session.desk.renders()

    def rename(file: str) -> str:
        if not (Path(file).parent == scratch and Path(file).is_file()):
            return file
        content = Path(file).read_bytes()
        name = f"{_RENDERS}{hashlib.sha256(content).hexdigest()[:16]}.wav"
        renders[name] = content
        return name

    if any(scratch.iterdir()):
        project = project.with_block(with_files(project.block, rename))
    return project, renders


class Shelf:
    """Saves a run's projects in one folder. With `media`, they share one copy of each file."""

    def __init__(self, run: RunFolder, *, media: bool) -> None:
        self._folder, self._media = run.path / PROJECTS, media
        self._copy_of = cache(self._copy)
        self._saved: set[str] = set()

    def store(
        self, case: Case, repeat: int, project: Project, renders: dict[str, bytes]
    ) -> dict[str, Any]:
        """Save an episode's projects. Returns what else `load` needs, for the transcript."""
        if self._media:
            case.prepare_audio()
        for name, content in renders.items():
            with replacing(self._folder / name) as scratch:
                scratch.write_bytes(content)
        step = f"{case.song}-{case.step:03d}" + ("" if self._media else "-no-media")
        states = {
            "before": (f"{step}-before.rpp", case.before),
            "reference": (f"{step}-reference.rpp", case.reference),
            "delivered": (f"{episode_name(case.id, repeat)}.rpp", project),
        }
        rename = partial(self._copy_of, case.before.folder)
        for name, state in states.values():
            if name not in self._saved:
                self._saved.add(name)
                block = with_files(state.block, rename) if self._media else state.block
                write_project(Project(block), self._folder / name)
        target = target_of(case)
        return {
            "projects": {role: f"{PROJECTS}/{name}" for role, (name, _) in states.items()},
            "media": self._media,
            "excerpts": target.excerpts,
            "silent_tracks": sorted(target.silent_tracks),
            "bounded": target.bounded,
        }

    def _copy(self, song_folder: Path, file: str) -> str:
        """What the saved projects call one of a song's files."""
        alone = Project.new([("", file, 1)], folder=song_folder)
        saved = with_own_media(alone, self._folder, self._folder / "media")
        return saved.tracks[0].items[0].takes[0].file or file


def load(run: RunFolder, row: Row, *, audio: bool = True) -> tuple[Target, Project]:
    """An episode's target and delivery. Only a run that kept no media needs its suite for audio."""

    def rename(file: str) -> str:
        return str(run.path.absolute() / PROJECTS / file) if file.startswith(_RENDERS) else file

    stored = run.transcript(row)
    projects = [read_project(run.path / name) for name in stored["projects"].values()]
    if audio and not stored["media"]:
        folder = _song_folder(run, row["case"])
        projects = [Project(with_files(project.block, rename), folder) for project in projects]
    before, reference, delivered = projects
    excerpts = tuple((start_s, end_s) for start_s, end_s in stored["excerpts"])
    silent = frozenset(stored["silent_tracks"])
    return Target(before, reference, excerpts, silent, stored["bounded"]), delivered


def _song_folder(run: RunFolder, case_id: str) -> Path:
    manifest = run.manifest()
    suite = open_suite(manifest["suite_name"])
    if suite.checksum != manifest["suite_checksum"]:
        raise TomoriError(
            f"{run.path} kept no media, and the suite {suite.name} has changed since."
        )
    case = suite.case(case_id)
    case.prepare_audio()
    return case.before.folder
