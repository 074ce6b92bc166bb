import os
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

from tomori_env import disk_cache
from tomori_env.audio import media
from tomori_env.errors import TomoriError


@pytest.fixture(autouse=True)
def decoded(tmp_path, monkeypatch):
    monkeypatch.setenv("TOMORI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "decoded"


def tones(rate, seconds=1.0):
    t = np.arange(round(rate * seconds)) / rate
    return (0.5 * np.sin(2 * np.pi * np.outer([440, 1000], t))).astype(np.float32)


def write_m4a(path, audio, rate):
    av = pytest.importorskip("av")
    with av.open(path, "w", format="ipod") as container:
        stream = container.add_stream("aac", rate=rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(audio, format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))


@pytest.mark.parametrize("rate", [24_000, 44_100, 48_000])
@pytest.mark.parametrize(
    ("suffix", "tolerance"),
    [
        (".wav", 1e-4),
        (".FLAC", 1e-4),
        (".aiff", 1e-4),
        (".ogg", 0.02),
        (".mp3", 0.02),
        (".M4A", 0.02),
    ],
)
def test_every_format_loads_at_48_khz_with_no_lag(tmp_path, suffix, tolerance, rate):
    path = tmp_path / f"吉他 é{suffix}"
    if suffix == ".M4A":
        write_m4a(path, tones(rate), rate)
    else:
        soundfile.write(path, tones(rate).T, rate)
    info, audio = media.probe(path), media.load(path)
    assert (info.rate, info.channels, info.seconds) == (rate, 2, pytest.approx(1, abs=0.05))
    assert audio.dtype == np.float32 and audio.flags.c_contiguous and not audio.flags.writeable
    assert np.median(np.abs(audio[:, :48_000] - tones(48_000))) < tolerance


def test_float_wav_keeps_every_bit_and_a_rewritten_file_is_read_again(tmp_path):
    for audio in (3 * tones(48_000), tones(48_000, 0.5)[:1]):
        media.write_wav(tmp_path / "a.wav", audio)
        np.testing.assert_array_equal(media.load(tmp_path / "a.wav"), audio)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_utf_8_loads(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9") / os.fsdecode(b"\xbc\xaa\xcb\xfb.wav")
    media.write_wav(path, tones(48_000))
    np.testing.assert_array_equal(media.load(path), tones(48_000))


def test_pcm_clips_rather_than_wraps(tmp_path):
    media.write_wav(tmp_path / "a.wav", np.array([[2, -2]], np.float32), subtype="PCM_24")
    np.testing.assert_allclose(media.load(tmp_path / "a.wav"), [[1, -1]], atol=1e-6)


@pytest.mark.parametrize("name", ["bad.wav", "bad.mp3", "bad.m4a", "bad.raw"])
@pytest.mark.parametrize("content", [b"", b"not audio" * 100, None])
def test_an_undecodable_or_missing_file_is_named(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(TomoriError, match=name):
        media.load(tmp_path / name)


@pytest.mark.parametrize("samples", [[0, np.nan], [np.inf, 0], []])
def test_a_file_without_usable_samples_is_named(tmp_path, samples):
    media.write_wav(tmp_path / "odd.wav", np.array([samples], np.float32))
    with pytest.raises(TomoriError, match=r"odd\.wav holds"):
        media.load(tmp_path / "odd.wav")


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64", "AIFF", "CAF", "FLAC", "OGG", "MP3"])
def test_a_cut_off_file_is_refused_by_name(tmp_path, format):
    path = tmp_path / "half.audio"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 96_000), 48_000, format=format)
    os.truncate(path, path.stat().st_size * 2 // 3)
    with pytest.raises(TomoriError, match=r"half\.audio"):
        media.load(path)


def test_an_mp3_of_unstated_length_is_never_cut_short(tmp_path):
    audio = np.append(np.random.default_rng(0).normal(0, 0.2, 9600), np.zeros(480_000))
    soundfile.write(tmp_path / "a.mp3", audio, 48_000)
    data = (tmp_path / "a.mp3").read_bytes()
    (tmp_path / "a.mp3").write_bytes(data[data.index(b"\xff\xfb", data.index(b"Xing")) :])
    with pytest.raises(TomoriError, match=r"a\.mp3 does not state its length"):
        media.load(tmp_path / "a.mp3")


@pytest.mark.parametrize("size", [2**32 - 1, 0x7FFF_F000, 192_044])
def test_a_whole_wav_with_a_careless_size_loads(tmp_path, size):
    soundfile.write(tmp_path / "a.wav", tones(48_000).T, 48_000)
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(data[:40] + size.to_bytes(4, "little") + data[44:])
    assert media.load(tmp_path / "a.wav").shape == (2, 48_000)


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_a_cut_off_entry_is_decoded_again(tmp_path, decoded, kept):
    media.write_wav(tmp_path / "a.wav", tones(48_000))
    media.load(tmp_path / "a.wav")
    media._mapped.cache_clear()
    os.truncate(next(decoded.iterdir()), kept)
    np.testing.assert_array_equal(media.load(tmp_path / "a.wav"), tones(48_000))


def test_processes_fill_one_entry_together_and_later_ones_need_no_decoder(tmp_path, decoded):
    media.write_wav(tmp_path / "a.wav", tones(44_100), 44_100)
    script = (
        "import sys; from tomori_env.audio import media;"
        "print(media.load(sys.argv[1]).shape, 'soundfile' in sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "a.wav"]
    for process in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]:
        assert process.communicate()[0].startswith(b"(2, 48000)")
    assert len(list(decoded.iterdir())) == 1
    assert subprocess.check_output(command).strip() == b"(2, 48000) False"


def test_the_disk_cache_drops_what_was_used_longest_ago(tmp_path, decoded, monkeypatch):
    monkeypatch.setenv("TOMORI_CACHE_GB", "0.002")  # Two files of 384 kB fit in its half.
    monkeypatch.setattr(disk_cache, "IN_USE_S", 0)
    for index in range(5):
        media.write_wav(tmp_path / f"{index}.wav", tones(48_000) + index)
        media.load(tmp_path / f"{index}.wav")
        time.sleep(0.02)
    assert sorted(np.load(entry)[0, 0] for entry in decoded.iterdir()) == [3, 4]


def test_an_unwritable_cache_names_its_setting(tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    media.write_wav(tmp_path / "a.wav", tones(48_000))
    with pytest.raises(TomoriError, match="TOMORI_CACHE"):
        media.load(tmp_path / "a.wav")
