import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from mixing import edited, effect, noise, with_effects

from tomori_env.audio.media import write_wav
from tomori_env.cli import main
from tomori_env.project import read_project, write_project

BASS, VOICE = noise(1, 0.5), noise(2, 0.5, seed=1)


def tomori(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def rpp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "my stems/bass.wav", BASS)
    write_wav(tmp_path / "my stems/人声.wav", VOICE)
    assert tomori("new", "my stems", "--out", "projects/song.rpp").exit_code == 0
    return tmp_path / "projects/song.rpp"


def test_a_new_project_renders_the_sum_of_its_stems(rpp):
    assert tomori("render", rpp, "--out", "mix.wav").exit_code == 0
    assert soundfile.info("mix.wav").subtype == "FLOAT"
    assert np.array_equal(soundfile.read("mix.wav", dtype="float32")[0].T, BASS + VOICE)


def test_stems_under_the_project_get_relative_paths(rpp, tmp_path):
    tomori("new", "my stems", "--out", "here.rpp")
    files = {
        track.items[0].active_take.file for track in read_project(tmp_path / "here.rpp").tracks
    }
    assert files == {"my stems/bass.wav", "my stems/人声.wav"}


def test_one_track_over_a_range(rpp):
    tomori("render", rpp, "--out", "x.wav", "--track", "BASS", "--start", 0.25, "--end", 0.375)
    assert np.array_equal(soundfile.read("x.wav", dtype="float32")[0][:, 0], BASS[0, 12000:18000])


def test_rate_and_bits_with_a_word_on_clipping(rpp):
    write_project(edited(read_project(rpp), 0, gain=4), rpp)
    result = tomori("render", rpp, "--out", "x.wav", "--rate", 44100, "--bits", 24)
    info = soundfile.info("x.wav")
    assert (info.samplerate, info.frames, info.subtype) == (44100, 22050, "PCM_24")
    assert "clipped" in result.stderr


def test_a_refusal_offers_the_flag_which_says_what_it_left_out(rpp, tmp_path):
    (tmp_path / "my stems/bass.wav").unlink()
    result = tomori("render", rpp, "--out", "x.wav")
    assert result.exit_code == 1
    assert "missing media" in result.stderr and "--skip-unrenderable" in result.stderr
    assert not (tmp_path / "x.wav").exists()
    result = tomori("render", rpp, "--out", "x.wav", "--skip-unrenderable")
    assert "Left out" in result.stderr and "bass.wav" in result.stderr
    assert np.array_equal(soundfile.read("x.wav", dtype="float32")[0].T, VOICE)


def test_runaway_feedback_is_not_written(rpp):
    delay = effect("ReaDelay", {"1: Length (musical)": 0, "1: Feedback": 6})
    write_project(with_effects(read_project(rpp), 0, delay), rpp)
    assert "without bound" in tomori("render", rpp, "--out", "x.wav").stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("render|projects/song.rpp|--out|projects/song.rpp", "is the project"),
        ("render|projects/song.rpp|--out|projects/../my stems/bass.wav", "media files"),
        ("render|projects/song.rpp|--out|x.mp3", "must end in .wav"),
        ("render|projects/song.rpp|--out|x.wav|--track|3", "The tracks: 1 "),
        ("render|projects/song.rpp|--out|x.wav|--start|9", "nothing to render"),
        ("render|projects/song.rpp|--out|x.wav|--rate|0", "0 Hz"),
        ("render|projects/song.rpp|--out|x.wav|--end|inf", "4 GB"),
        ("render|gone.rpp|--out|x.wav", "gone.rpp"),
        ("new|my stems|--out|my stems/bass.wav", "must end in .rpp"),
        ("new|my stems|--out|projects/song.rpp", "exists"),
        ("new|projects|--out|x.rpp", "no stems"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_touched(rpp, tmp_path, command, message):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file()}

    before, result = contents(), tomori(*command.split("|"))
    assert (result.exit_code, message in result.stderr) == (1, True)
    assert contents() == before
