import pytest

from tomori_env.project import Project
from tomori_env.project.media_paths import find_media, media_files, moved_to


@pytest.fixture
def folder(tmp_path):
    for name in ("Kick.wav", "Media/Cafe\u0301 鼓.wav", "Takes/Vox.wav"):
        (tmp_path / "song" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "song" / name).touch()
    return tmp_path / "song"


def naming(folder, *files):
    project = Project.new([("x", file, 1) for file in files], folder=folder)
    return project.with_block(project.block.spliced(0, 0, ['RECORD_PATH "Takes" ""']))


@pytest.mark.parametrize(
    ("file", "found"),
    [
        ("Kick.wav", "Kick.wav"),
        ("C:\\Users\\me\\song\\KICK.WAV", "Kick.wav"),
        ("/Volumes/old/Kick.wav", "Kick.wav"),
        ("media\\caf\u00e9 鼓.wav", "Media/Cafe\u0301 鼓.wav"),
        ("D:\\song\\Media\\Cafe\u0301 鼓.wav", "Media/Cafe\u0301 鼓.wav"),
        ("D:\\elsewhere\\vox.wav", "Takes/Vox.wav"),
    ],
)
def test_moved_media_is_found_beside_the_project(folder, file, found):
    assert find_media(naming(folder), file).samefile(folder / found)


@pytest.mark.parametrize("file", ["Snare.wav", "", "Media", "x" * 5000, "a\0b", "Kick.wav/x"])
def test_what_is_not_a_file_is_not_found(folder, file):
    assert find_media(naming(folder), file) is None


def test_nothing_changes_in_the_same_folder_or_for_missing_media(folder, tmp_path):
    project = naming(folder, "C:\\old\\kick.wav")
    assert moved_to(project, folder / ".." / "song").text == project.text
    project = naming(folder, "gone.wav", str(folder / "Kick.wav"))
    assert moved_to(project, tmp_path / "out").text == project.text


@pytest.mark.parametrize("place", [".", "out", "song/mixes"])
def test_a_moved_project_finds_the_same_files(folder, tmp_path, place):
    project = naming(folder, "Kick.wav", "takes\\vox.wav")
    (tmp_path / place).mkdir(exist_ok=True)
    (tmp_path / place / "Kick.wav").touch()
    moved = moved_to(project, tmp_path / place)
    assert media_files(moved) == [folder / "Kick.wav", folder / "Takes/Vox.wav"]
    pairs = zip(project.text.splitlines(), moved.text.splitlines(), strict=True)
    assert [old.split()[0] for old, new in pairs if old != new] == ["FILE", "FILE"]


def test_items_can_be_pointed_at_copies(folder, tmp_path):
    moved = moved_to(naming(folder, "Kick.wav"), tmp_path, lambda path: tmp_path / "m" / path.name)
    assert moved.tracks[0].items[0].active_take.file == "m/Kick.wav"
