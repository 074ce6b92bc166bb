from contextlib import ExitStack, closing

import pytest
import stand_in

from tomori_env.backends.reaper.parity import sample_project
from tomori_env.reascript.script import Permissions, Workspace


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """The tracks Stereo, Mono and Third, in a folder whose name needs quoting everywhere."""
    return sample_project(tmp_path_factory.mktemp("mix") / "Café 混音 'one' ]]")


@pytest.fixture(scope="session")
def reaper(tmp_path_factory):
    with closing(stand_in.backend(tmp_path_factory.mktemp("stand-in"))) as backend:
        yield backend


@pytest.fixture
def quirky(tmp_path):
    """Makes a back end on a stand-in of its own."""
    with ExitStack() as stack:
        yield lambda *quirks: stack.enter_context(closing(stand_in.backend(tmp_path, *quirks)))


@pytest.fixture
def run(reaper, project):
    """Runs a script, with `r` and the first track `t` in scope."""

    def run(code, backend=reaper, project=project, **permissions):
        code = f"local r = reaper local t = r.GetTrack(0, 0) {code}"
        return backend.run_lua(Workspace(project), code, Permissions(**permissions))

    return run
