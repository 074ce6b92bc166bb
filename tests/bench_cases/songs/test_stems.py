import json

import pytest
import yaml

from tomori_env.bench_cases.songs import read_stems
from tomori_env.errors import TomoriError


def tracks(song):
    return [(stem.name, stem.role) for stem in song.stems]


def test_a_folder_as_people_have_it(write_stems):
    write_stems("2 贝斯.FLAC", "10 Vox.mp3", rate=48_000, seconds=0.5)
    write_stems("3 Pad.Ogg", rate=22_050, channels=2)
    write_stems("4 Unused.aiff", level=0)
    folder = write_stems("1 Kick.WAV", "Final Mix.wav", "__MACOSX/1 Kick.wav")
    for clutter in (".DS_Store", "._1 Kick.WAV", "readme.txt", "1 Kick.WAV.reapeaks"):
        (folder / clutter).write_bytes(b"\0\5\x16\7")
    song = read_stems(folder)
    assert [stem.name for stem in song.stems] == ["Kick", "贝斯", "Pad", "Unused", "Vox"]
    assert [stem.channels for stem in song.stems] == [1, 1, 2, 1, 1]
    assert all(song.path(stem).is_file() for stem in song.stems)
    assert (song.seconds, song.mix.name) == (pytest.approx(0.5, abs=0.05), "Final Mix.wav")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["Stems/kick.wav", "Stems/bass.wav"], ["Bass", "Kick"]),
        (["Drums/kick.wav", "Drums/top.wav", "Vocals/1.wav"], ["Kick", "Drums Top", "Vocals 1"]),
        (["bass.wav", "Drums/kick.wav", "Old takes/bass.wav"], ["Bass", "Kick"]),
        (["vocals.wav", "instrumental.wav"], ["Instrumental", "Vocals"]),
        (["bass.wav", "drums.wav", "instrumental.wav"], ["Bass", "Drums"]),
        (["A_Bass.wav", "A_Drums.wav", "A_Master.wav"], ["Bass", "Drums"]),
        (["mix.wav"], ["Mix"]),
    ],
)
def test_which_files_are_stems(write_stems, files, expected):
    assert [stem.name for stem in read_stems(write_stems(*files)).stems] == expected


def test_musdb_keeps_its_mixture_out_of_the_stems(write_stems):
    song = read_stems(write_stems("mixture.wav", "vocals.wav", "drums.wav", "other.wav"))
    assert tracks(song) == [("Drums", "drums"), ("Other", "other"), ("Vocals", "lead_vocal")]
    assert song.mix.name == "mixture.wav"


@pytest.mark.parametrize("inside", [".", "A_B_RAW"])
def test_medleydb_gives_raw_tracks_with_their_labels(write_stems, inside):
    labels = [("male singer", "melody"), ("male singer", ""), (["Main System"], "")]
    files = [f"A_B_RAW_0{number}_01.wav" for number in (1, 2, 3)]
    folder = write_stems(
        "A_B_MIX.wav", "A_B_STEMS/A_B_STEM_01.wav", *(f"A_B_RAW/{f}" for f in files)
    )
    assert [stem.name for stem in read_stems(folder).stems] == [f"RAW 0{n}" for n in (1, 2, 3)]
    stems = {
        f"S{file}": {"component": part, "raw": {"R01": {"filename": file, "instrument": label}}}
        for file, (label, part) in zip(files, labels, strict=True)
    }
    (folder / "A_B_METADATA.yaml").write_text(yaml.dump({"stems": stems}), "utf-8-sig")
    song = read_stems(folder / inside)
    assert tracks(song) == [
        ("Male Singer 1", "lead_vocal"),
        ("Male Singer 2", "backing_vocal"),
        ("Main System", "room"),
    ]
    assert song.mix.name == "A_B_MIX.wav"


def test_moisesdb(write_stems):
    folder = write_stems("wind/a1.wav", "other_keys/b2.wav")
    stems = [
        {"stemName": family, "tracks": [{"id": name, "extension": "wav", "trackType": label}]}
        for family, name, label in [
            ("wind", "a1", "brass_(trumpet,_trombone_etc)"),
            ("other_keys", "b2", "other sounds (harpsichord etc)"),
        ]
    ]
    (folder / "data.json").write_text(json.dumps({"stems": stems}), "utf-8-sig")
    assert tracks(read_stems(folder)) == [("Brass", "winds"), ("Other Sounds", "keys")]
    (folder / "data.json").write_text("{}")
    with pytest.raises(TomoriError, match=r"data\.json: 'stems' is missing"):
        read_stems(folder)


def test_slakh_goes_by_the_files_that_exist(write_stems):
    folder = write_stems("mix.flac", "stems/S00.flac", "stems/S02.flac")
    stems = {
        "S00": {"inst_class": "Synth Lead", "midi_program_name": "Lead 1", "is_drum": False},
        "S01": {"inst_class": "Bass", "midi_program_name": "Slap Bass 1", "is_drum": False},
        "S02": {"inst_class": "Drums", "midi_program_name": "Drums", "is_drum": True},
    }
    (folder / "metadata.yaml").write_text(yaml.dump({"stems": stems}))
    song = read_stems(folder)
    assert (tracks(song), song.mix.name) == ([("Lead 1", "synth"), ("Drums", "drums")], "mix.flac")


@pytest.mark.parametrize("name", ["broken.wav", "broken.m4a", "old.wma", "song.stem.mp4"])
def test_an_unreadable_stem_is_named(write_stems, name):
    folder = write_stems("bass.wav")
    (folder / name).write_bytes(b"no audio")
    with pytest.raises(TomoriError, match=name):
        read_stems(folder)


def test_what_is_not_one_song_is_refused(write_stems, tmp_path):
    with pytest.raises(TomoriError, match="holds no stems"):
        read_stems(tmp_path)
    folder = write_stems("First/bass.wav", "Piano Man/bass.wav")
    with pytest.raises(TomoriError, match=r"one song, such as .*First"):
        read_stems(folder)
    with pytest.raises(TomoriError, match="is not a folder"):
        read_stems(folder / "First" / "bass.wav")


def test_a_real_song(shared):
    song = read_stems(shared / "multitracks" / "nc_country1")
    assert tracks(song) == [
        ("Drum Set", "drums"),
        ("Electric Bass", "bass"),
        ("Acoustic Guitar 1", "acoustic_guitar"),
        ("Acoustic Guitar 2", "acoustic_guitar"),
        ("Male Singer", "lead_vocal"),
    ]
