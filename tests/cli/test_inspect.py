from click.testing import CliRunner

from tomori_env.cli import main
from tomori_env.project import PLUGINS, Fx, Project, write_project


def inspect(*arguments):
    return CliRunner().invoke(main, ["inspect", *map(str, arguments)])


def test_a_project_is_summarised_and_a_track_is_shown_in_full(tmp_path):
    project = Project.new([("Kick", "kick.wav", 1), ("主唱", "vocal.wav", 1)])
    compressor = Fx.new(PLUGINS["ReaComp"], "{}").with_value("Ratio", 6)
    path = tmp_path / "song.rpp"
    write_project(project.with_track(1, project.tracks[1].with_effects([compressor])), path)
    assert "Ratio = 6.00" in inspect(path).output
    assert "Knee" not in inspect(path).output
    assert "Knee" in inspect(path, "--track", "主唱").output
    assert 'track 0 "Kick"' in inspect(path, "--track", "Bass").output


def test_every_track_of_real_projects_is_shown(shared):
    for path in sorted((shared / "reaper" / "projects").glob("*.[rR]*")):
        summary = inspect(path)
        assert summary.exit_code == 0, path.name
        for index in range(-1, int(summary.output.split()[1])):
            assert inspect(path, "--track", index).exit_code == 0, (path.name, index)
