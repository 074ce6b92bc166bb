import numpy as np
import pytest
import stand_in

from tomori_env.audio.media import RATE, write_wav
from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.project import Project
from tomori_env.reascript.script import Permissions, Workspace

TRACKS = ("Kick", "Bass", "Vocal", "Keys")
PRELUDE = (
    "local r = reaper "
    "local kick, bass, vocal, keys = r.GetTrack(0, 0), r.GetTrack(0, 1), r.GetTrack(0, 2), "
    "r.GetTrack(0, 3) "
    "local function near(a, b, by) if not (math.abs(a - b) <= (by or 1e-6)) then "
    "error(a .. ' is not ' .. b, 2) end end "
    "local function is(a, b) if a ~= b then "
    "error(tostring(a) .. ' is not ' .. tostring(b), 2) end end "
)


class Episode:
    """Runs scripts one after another, with the tracks, `r`, `is` and `near` in scope."""

    def __init__(self, backend, project, renders):
        self.backend, self.workspace = backend, Workspace(project)
        self.renders = renders
        renders.mkdir()

    @property
    def project(self):
        return self.workspace.project

    def attempt(self, code, **permissions):
        permissions = Permissions(**{"renders": lambda: self.renders, **permissions})
        outcome = self.backend.run_lua(self.workspace, PRELUDE + code, permissions)
        self.workspace = outcome.workspace
        again = Project.parse(self.project.text, self.project.folder)
        assert shape(again.block) == shape(self.project.block)
        return outcome

    def __call__(self, code, **permissions):
        outcome = self.attempt(code, **permissions)
        assert outcome.status == "ok", outcome.error
        return outcome.results

    def error(self, code, **permissions):
        outcome = self.attempt(code, **permissions)
        assert outcome.status == "error", outcome
        return outcome.error


def shape(node):
    return node if isinstance(node, str) else (node.head, [*map(shape, node.children)], node.foot)


@pytest.fixture(scope="session")
def song(tmp_path_factory):
    """Four tracks, each a 2 s sine of amplitude 0.25."""
    folder = tmp_path_factory.mktemp("song")
    for index, name in enumerate(TRACKS):
        sine = 0.25 * np.sin(2 * np.pi * 250 * (index + 1) * np.arange(2 * RATE) / RATE)
        write_wav(folder / f"{name}.wav", sine[None].astype(np.float32))
    return Project.new([(name, f"{name}.wav", 2) for name in TRACKS], folder=folder)


@pytest.fixture(scope="session", params=["embedded", "reaper"])
def backend(request, tmp_path_factory):
    """Every back end must pass the tests that use this fixture, or `lua`."""
    if request.param == "reaper":
        backend = stand_in.backend(tmp_path_factory.mktemp("stand-in"))
    else:
        backend = EmbeddedBackend()
    yield backend
    backend.close()


@pytest.fixture
def lua(backend, song, tmp_path):
    return Episode(backend, song, tmp_path / "renders")


@pytest.fixture(scope="session")
def embedded_backend():
    backend = EmbeddedBackend()
    yield backend
    backend.close()


@pytest.fixture
def embedded(embedded_backend, song, tmp_path):
    """`lua`, for what only the embedded back end promises."""
    return Episode(embedded_backend, song, tmp_path / "own renders")
