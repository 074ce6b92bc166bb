import numpy as np
import pytest
import soundfile


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOMORI_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TOMORI_SONGS", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def write_stems(tmp_path):
    """Write short files of noise, each different, into the folder `song`."""
    rng = np.random.default_rng(0)

    def write(*files, rate=44_100, channels=1, seconds=0.1, level=0.1):
        for file in files:
            path = tmp_path / "song" / file
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, rng.normal(0, level, (round(rate * seconds), channels)), rate)
        return tmp_path / "song"

    return write
