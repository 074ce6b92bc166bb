import json
import shutil

import pytest

from tomori_env.bench_cases.songs import ensure_audio, freeze, read_stems, thaw
from tomori_env.errors import TomoriError


@pytest.fixture
def folder(write_stems, cache):
    return write_stems("bass.wav", "Drums/底鼓.flac")


@pytest.fixture
def record(folder):
    return json.loads(json.dumps(freeze(read_stems(folder))))


def test_a_changed_stem_is_refused(record, write_stems):
    ensure_audio(thaw(record))
    write_stems("bass.wav", seconds=0.2)
    with pytest.raises(TomoriError, match=r"bass\.wav has changed"):
        ensure_audio(thaw(record))


def test_moved_stems_are_found_by_checksum(record, folder, tmp_path, monkeypatch):
    moved = shutil.move(folder, tmp_path / "moved")
    assert thaw(record, moved).folder == moved
    song = thaw(record)
    with pytest.raises(TomoriError, match=r"bass\.wav is no longer.*TOMORI_SONGS"):
        ensure_audio(song)
    renamed = (moved / "bass.wav").rename(moved / "Drums" / "low.WAV")
    monkeypatch.setenv("TOMORI_SONGS", str(moved))
    ensure_audio(song)
    assert song.path(song.stems[0]).read_bytes() == renamed.read_bytes()


@pytest.mark.parametrize(
    "change",
    [{"file": "../bass.wav"}, {"role": "kazoo"}, {"colour": 1}, {"seconds": 0}, {"seconds": "1"}],
)
def test_a_damaged_record_is_refused(record, change):
    record["stems"][0] |= change
    with pytest.raises(TomoriError, match="damaged"):
        thaw(record)
