import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from tomori_env.audio.media import RATE, write_wav
from tomori_env.bench_cases.case import FORMS
from tomori_env.bench_cases.edits import PAN, VOLUME, Adjust, Insert, Step
from tomori_env.bench_cases.records import Record, SongSteps
from tomori_env.bench_cases.songs import read_stems
from tomori_env.bench_cases.suite_files import write_suite
from tomori_env.cli import main
from tomori_env.evaluation import episode
from tomori_env.project import Project

STEPS = (
    Adjust(0, None, VOLUME, 0, -6),
    Adjust(1, None, PAN, 0, 0.5),
    Insert(1, "ReaEQ", {"Gain-Band 2": 6}),
    Adjust(0, None, VOLUME, -6, -2),
)


def write_small_suite(folder, *, track_name="Bass", requests="{form} request {step}, 请"):
    """Twelve cases on two stems of nine seconds, as a user would have built them."""
    noise = np.random.default_rng(0).normal(0, 0.05, (1, 9 * RATE))
    tone = 0.2 * np.sin(np.arange(9 * RATE) / 20)[None]
    for name, audio in {"bass": tone, "drums": noise}.items():
        write_wav(folder / "my stems" / "曲" / f"{name}.wav", audio.astype(np.float32))
    song = read_stems(folder / "my stems" / "曲")
    names = zip((track_name, "Drums"), song.stems, strict=True)
    start = Project.new([(name, stem.file, 9) for name, stem in names], folder=song.folder)
    records = tuple(
        Record(
            number,
            Step((edit,)),
            ((0, 9),),
            requests={"en": {form: requests.format(form=form, step=number) for form in FORMS}},
        )
        for number, edit in enumerate(STEPS, 1)
    )
    roles = tuple(stem.role for stem in song.stems)
    write_suite(folder / "suite", [SongSteps(song, roles, {"start": start.text}, records)])
    return folder / "suite"


@pytest.fixture(scope="session")
def make_suite():
    return write_small_suite


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    return write_small_suite(tmp_path_factory.mktemp("small"))


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A working directory with a user's agents in it, and no waiting between retries."""
    (tmp_path / "own.py").write_bytes(Path(__file__).with_name("own_agents.py").read_bytes())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(episode, "FIRST_WAIT_S", 0)
    yield tmp_path
    sys.modules.pop("own", None)


@pytest.fixture
def tomori():
    return lambda *arguments: CliRunner().invoke(main, [str(argument) for argument in arguments])
