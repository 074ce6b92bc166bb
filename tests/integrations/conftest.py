import numpy as np
import pytest
import soundfile

from tomori_env.project import Project, write_project


@pytest.fixture
def song(tmp_path):
    """A user's project file, with two tracks whose media lie beside it."""
    folder = tmp_path / "my söng"
    folder.mkdir()
    tone = 0.1 * np.sin(2 * np.pi * 440 * np.arange(48_000) / 48_000)
    soundfile.write(folder / "tone 音.wav", tone, 48_000, "FLOAT")
    project = Project.new([(name, "tone 音.wav", 1) for name in ("Bass", "主唱")], folder=folder)
    write_project(project, folder / "song.rpp")
    return folder / "song.rpp"
