"""The projects of a run: each delivery, beside its step's before-state and reference."""

import hashlib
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
from tomori_env.project.media_paths import moved_to
from tomori_env.rewards import Target
from tomori_env.session import Session
from tomori_env.storage import replacing

PROJECTS = "projects"


def packed(session: Session) -> tuple[Project, dict[str, bytes]]:
    """A session's project, and those of its renders that it plays, which would vanish with it."""
    project, renders, scratch = session.project, {}, session.desk.renders().resolve()

    def keep(path: Path) -> Path:
        if not path.resolve().is_relative_to(scratch):
            return path
        content = path.read_bytes()
        name = f"renders/{hashlib.sha256(content).hexdigest()[:16]}{path.suffix}"
        renders[name] = content
        return project.folder / name

    return moved_to(project, project.folder, keep) if any(scratch.iterdir()) else project, renders


def store(
    run: RunFolder,
    case: Case,
    repeat: int,
    project: Project,
    renders: dict[str, bytes],
    media: bool,
) -> dict[str, Any]:
    """Save an episode's projects. Returns what else `load` needs, for the transcript."""
    folder = run.path / PROJECTS
    if media:
        case.prepare_audio()
    for name, content in renders.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
    stem = f"{case.song}-{case.step:03d}" + ("" if media else "-no-media")
    states = {
        "before": (f"{stem}-before.rpp", case.before),
        "reference": (f"{stem}-reference.rpp", case.reference),
        "delivered": (f"{episode_name(case.id, repeat)}.rpp", project),
    }
    for role, (name, state) in states.items():
        if role == "delivered" or not (folder / name).exists():
            here = Project(state.block, case.before.folder)  # It may come from another machine.
            write_project(
                with_own_media(here, folder, folder / "media") if media else here, folder / name
            )
    target = target_of(case)
    return {
        "projects": {role: f"{PROJECTS}/{name}" for role, (name, _) in states.items()},
        "media": media,
        "excerpts": target.excerpts,
        "silent_tracks": sorted(target.silent_tracks),
        "bounded": target.bounded,
    }


def load(run: RunFolder, row: Row, *, audio: bool = True) -> tuple[Target, Project]:
    """An episode's target and delivery. Only a run that kept no media needs its suite for audio."""
    stored = run.transcript(row)
    projects = [read_project(run.path / name) for name in stored["projects"].values()]
    if audio and not stored["media"]:
        folder = _song_folder(run, row["case"])
        projects = [moved_to(project, folder) for project in projects]  # Only renders are found.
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
