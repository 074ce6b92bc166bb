import difflib
from pathlib import Path

import pytest
from stand_in.resaving import resaved

from tomori_env.backends.embedded import EmbeddedBackend
from tomori_env.project import Project, read_project
from tomori_env.project.changes import Difference

BUSY = """
r.TrackFX_AddByName(t, 'ReaEQ', false, -1) r.TrackFX_AddByName(t, 'ReaComp', false, -1)
r.TrackFX_AddByName(r.GetMasterTrack(0), 'Stereo Width', false, -1)
r.SetMediaTrackInfo_Value(t, 'D_VOL', 1 / 3) r.CreateTrackSend(t, r.GetTrack(0, 1))
r.InsertEnvelopePoint(r.GetFXEnvelope(t, 0, 4, true), 1 / 3, 1 / 7, 0, 0, false)
r.AddProjectMarker(0, true, 1 / 3, 1, 'Verse', -1) r.SplitMediaItem(r.GetMediaItem(0, 0), 2 / 3)
"""


@pytest.fixture
def busy(run):
    return run(BUSY, EmbeddedBackend()).workspace.project


def changed_lines(before, after):
    lines = difflib.unified_diff(before.text.splitlines(), after.text.splitlines(), n=0)
    return [line[1:].strip() for line in lines if line[:2] == "+ "]


def test_a_resave_is_no_change_to_the_scores(busy):
    again = resaved(busy, Path("/elsewhere"))
    assert len(changed_lines(busy, again)) > 60
    assert Difference.between(busy, again).describe() == []


def test_a_script_that_only_reads_leaves_the_very_same_project(run, busy):
    outcome = run("return r.TrackFX_GetCount(t), r.GetTrackStateChunk(t, '', false)", project=busy)
    assert outcome.results[0] == "2"
    assert outcome.workspace.project is busy
    assert outcome.workspace.undo == ()


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("r.SetMediaTrackInfo_Value(t, 'D_VOL', 0.5)", "VOLPAN 0.5 0 -1 -1 1"),
        ("r.SetMediaItemInfo_Value(r.GetMediaItem(0, 1), 'B_MUTE', 1)", "MUTE 1 0"),
        ("r.TrackFX_SetEnabled(t, 1, false)", "BYPASS 1 0 0"),
        ("r.SetMediaTrackInfo_Value(r.GetMasterTrack(0), 'D_PAN', 1)", "MASTER_VOLUME 1 1 -1 -1 1"),
    ],
)
def test_one_edit_changes_one_line(run, busy, code, line):
    assert changed_lines(busy, run(code, project=busy).workspace.project) == [line]


@pytest.mark.parametrize(
    "code",
    [
        "r.TrackFX_Delete(t, 0)",
        "r.TrackFX_CopyToTrack(t, 0, t, 1, true)",
        "r.DeleteTrack(t)",
        "r.SetOnlyTrackSelected(t) r.ReorderSelectedTracks(3, 0)",
        "r.SetOnlyTrackSelected(t) r.Main_OnCommand(40062, 0)",
        "r.SetMediaItemInfo_Value(r.GetMediaItem(0, 0), 'D_POSITION', 5)",
        "r.MoveMediaItemToTrack(r.GetMediaItem(0, 0), r.GetTrack(0, 2))",
        "r.RemoveTrackSend(t, 0, 0) r.DeleteProjectMarkerByIndex(0, 0)",
    ],
)
def test_an_edit_is_the_same_change_on_both_back_ends(reaper, run, busy, code):
    ours, theirs = (run(code, on, busy).workspace.project for on in (EmbeddedBackend(), reaper))
    assert Difference.between(busy, theirs).describe() == Difference.between(busy, ours).describe()
    assert str(busy.folder) not in theirs.text


def test_real_projects_keep_their_text_though_their_media_is_missing(run, shared):
    paths = [
        path for path in (shared / "reaper/projects").iterdir() if path.suffix.lower() == ".rpp"
    ]
    for before in filter(lambda project: project.tracks, map(read_project, paths)):
        crlf = Project.parse("\r\n".join(before.text.splitlines()), before.folder)
        assert Difference.between(crlf, resaved(crlf, Path("/elsewhere"))).describe() == []
        assert run("return r.CountTracks(0)", project=before).workspace.project is before
        after = run("r.SetMediaTrackInfo_Value(t, 'D_VOL', 0.25)", project=before).workspace.project
        assert [line[:11] for line in changed_lines(before, after)] == ["VOLPAN 0.25"]


def test_missing_media_is_prepared_and_never_heard_as_silence(run, tmp_path):
    project, calls = Project.new([("A", "a.wav", 1)], folder=tmp_path), []
    code = "r.CreateTrackAudioAccessor(t)"
    outcome = run(code, project=project, prepare_audio=lambda: calls.append(1))
    assert calls
    assert "a.wav is missing" in outcome.error
