import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tomori_env.project import (
    MASTER,
    PLUGINS,
    Fx,
    Marker,
    Project,
    ProjectError,
    Send,
    Track,
    read_project,
    write_project,
)
from tomori_env.project.rpp import guid


@pytest.fixture
def real_files(shared):
    files = [path for path in (shared / "reaper/projects").iterdir() if path.suffix != ".md"]
    assert len(files) >= 20
    return sorted(files)


@pytest.fixture
def project():
    return Project.new([(name, f"{name}.wav", 10) for name in ("Bass", "Drums", "Voice")])


def changed_lines(first, second):
    pairs = zip(first.text.split("\n"), second.text.split("\n"), strict=True)
    return [new for old, new in pairs if old != new]


def test_real_files_are_written_back_byte_for_byte(real_files, tmp_path):
    for path in real_files:
        write_project(read_project(path), tmp_path / path.name)
        assert (tmp_path / path.name).read_bytes() == path.read_bytes(), path.name


def test_one_fader_move_changes_one_line(real_files):
    for before in filter(lambda project: project.tracks, map(read_project, real_files)):
        after = before.with_track(0, before.tracks[0].replace(gain=0.123))
        assert [line.split()[:2] for line in changed_lines(before, after)] == [["VOLPAN", "0.123"]]


def test_every_stock_effect_in_real_files_can_be_read_and_set(real_files):
    projects = map(read_project, real_files)
    effects = [fx for p in projects for track in (p.master, *p.tracks) for fx in track.effects]
    stock = [fx for fx in effects if any(name in fx.plugin_block.head for name in PLUGINS)]
    assert len(stock) > 50
    for fx in stock:
        key = fx.key(1)
        assert fx.with_raw(key, 0.125).raw == pytest.approx(fx.raw | {key: 0.125})


@pytest.mark.parametrize("name", ["ReaEQ", "ReaComp"])
def test_a_new_effect_is_saved_as_reaper_saves_it(shared, name):
    real = read_project(shared / "reaper/projects/mcp-tonight.rpp").tracks[0]
    theirs = next(fx for fx in real.effects if fx.name == name)
    ours = Fx.new(PLUGINS[name], theirs.guid)
    assert ours.raw == pytest.approx(theirs.raw, rel=1e-4)
    assert ours.plugin_block.arguments[4] == theirs.plugin_block.arguments[4]
    for line in (0, -1):
        assert (
            ours.plugin_block.children[line].strip() == theirs.plugin_block.children[line].strip()
        )
    assert len(ours.state) == len(theirs.state)


@settings(derandomize=True)
@given(st.text(st.sampled_from("\"'`<>|#; a主唱é\u2028\u3000")))
def test_any_name_survives_saving(name):
    saved = Project.new([(name, "a.wav", 1)]).text
    assert [track.name for track in Project.parse(saved).tracks] == [name]


def test_a_line_break_in_a_name_cannot_add_lines(project):
    renamed = project.with_track(0, project.tracks[0].replace(name="a\n>\n<TRACK\rMUTESOLO 1"))
    assert len(changed_lines(project, renamed)) == 1
    assert len(Project.parse(renamed.text).tracks) == 3


@pytest.mark.parametrize("prefix", [b"", b"\xef\xbb\xbf", b"\r\n"])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_files_as_people_save_them_read_the_same(project, tmp_path, prefix, ending):
    data = prefix + project.text.encode().replace(b"\r\n", ending).replace(b"Voice", b"Voc\xe9")
    (tmp_path / "in.RPP").write_bytes(data)
    loaded = read_project(tmp_path / "in.RPP")
    assert [track.name for track in loaded.tracks[:2]] == ["Bass", "Drums"]
    write_project(loaded, tmp_path / "out.rpp")
    assert (tmp_path / "out.rpp").read_bytes() == data


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a REAPER project"),
        ("<REAPER_PROJECT\n  <TRACK\n", "line 2: '<TRACK' is never closed"),
        ("<REAPER_PROJECT\n>\n>\n", "line 3: '>' closes no block"),
        ("<REAPER_PROJECT\r>\r", "end in CR alone"),
        ("<A\n" * 100, "nest more than 64"),
        pytest.param("\n" * 10_000_001, "limit of 10,000,000 lines", id="lines"),
        pytest.param("<\n>\n" * 1_000_001, "limit of 1,000,000 blocks", id="blocks"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "a.rpp").write_text(text)
    with pytest.raises(ProjectError, match=f"a.rpp.*{cause}"):
        read_project(tmp_path / "a.rpp")


def test_sends_follow_their_source_and_go_with_it(project):
    project = project.with_track(2, project.tracks[2].with_receives([Send.new(0), Send.new(1)]))
    moved = Project.parse(project.with_tracks([Track.new(guid("new")), 2, 1]).text)
    assert [send.source for send in moved.tracks[1].receives] == [2]


def test_master_effects_and_markers_survive_pickling(project):
    limiter = Fx.new(PLUGINS["ReaLimit"], guid("fx")).with_value("Ceiling", -1).replace(wet=0.5)
    markers = (Marker(1, "Verse 1", 2, 5), Marker(1, "Drop", 3))
    edited = project.with_track(MASTER, project.master.with_effects([limiter]).replace(gain=0.5))
    copy = pickle.loads(pickle.dumps(edited.with_markers(markers)))
    assert (copy.master.gain, copy.master.effects[0].wet, copy.markers) == (0.5, 0.5, markers)
    assert copy.master.effects[0].value("Ceiling") == pytest.approx(-1)
    assert copy.tracks == project.tracks
