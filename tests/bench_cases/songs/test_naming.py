import pytest

from tomori_env.bench_cases.songs import Role
from tomori_env.bench_cases.songs.naming import labels_from_files, role_of, track_names
from tomori_env.bench_cases.songs.synth.styles import TRACKS

LABELS = {
    Role.KICK: ["KickIn", "bass drum", "BD", "底鼓"],
    Role.SNARE: ["SnareUp2", "snare_drum", "军鼓"],
    Role.DRUMS: ["Overheads", "Tom1", "full acoustic drumkit", "drum machine", "架子鼓"],
    Role.PERCUSSION: ["HiHat", "hi-hat", "a-tonal percussion", "踩镲", "铃鼓"],
    Role.BASS: ["BassDI", "bass guitar", "double bass", "Synth Bass 1", "808", "贝斯", "低音提琴"],
    Role.ACOUSTIC_GUITAR: ["AcGtr2", "Acoustic Guitar (nylon)", "banjo", "木吉他"],
    Role.ELECTRIC_GUITAR: ["ElecGtr1DT", "Lead Guitar", "Guitar Harmony", "电吉他", "ＧＴＲ"],
    Role.KEYS: ["Acoustic Grand Piano", "Rhodes", "pitched percussion", "钢琴", "管风琴"],
    Role.PAD: ["synth pad", "Pad 2 (warm)"],
    Role.SYNTH: ["synth lead", "合成器"],
    Role.STRINGS: ["violin section", "大提琴"],
    Role.WINDS: ["bassoon", "bass clarinet", "Tenor Sax", "笛子"],
    Role.LEAD_VOCAL: ["LeadVox", "vocals", "lead_female_singer", "主唱", "人声1"],
    Role.BACKING_VOCAL: ["BackingVox2", "BGVOX", "BVs", "LeadVoxDT", "Harmony 2", "和声"],
    Role.ROOM: ["DrumsRoom", "Main System", "房间"],
    Role.EFFECTS: ["SFX", "Riser", "音效"],
    Role.OTHER: ["other", "Audio 3", "Bassano", "Tomorrow", ""],
}


@pytest.mark.parametrize("role", Role)
def test_labels_give_roles(role):
    assert {label: role_of(label) for label in LABELS[role]} == dict.fromkeys(LABELS[role], role)


def test_built_in_stems_keep_their_roles_when_read_as_a_folder():
    assert [role_of(name) for name in TRACKS] == [track.role for track in TRACKS.values()]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["01_Kick", "06_BassDI", "07-ElecGtr2"], ["Kick", "Bass DI", "Elec Gtr 2"]),
        (["My Song - 01 kick_v2", "My Song - 02 bass_v2"], ["Kick", "Bass"]),
        (["Piano Man_Drums", "Piano Man_Vocals"], ["Drums", "Vocals"]),
        (["Guitar L", "Guitar R"], ["Guitar L", "Guitar R"]),
        (["Lead Vocal", "Backing Vocal"], ["Lead Vocal", "Backing Vocal"]),
        (["12 String", "Bass", "808 Kick"], ["12 String", "Bass", "808 Kick"]),
        (["01 guitar", "02 GUITAR", "03 guitar 1"], ["Guitar 2", "GUITAR 3", "Guitar 1"]),
        (["01主唱", "02、贝斯"], ["主唱", "贝斯"]),
        (["1", "2", "_"], ["Track 1", "Track 2", "Track"]),
        (["fle\u0301che\n2", "Bass"], ["Fléche 2", "Bass"]),
        (["Tune"], ["Tune"]),
    ],
)
def test_file_names_become_clean_unique_track_names(files, names):
    assert track_names(labels_from_files(files)) == names
