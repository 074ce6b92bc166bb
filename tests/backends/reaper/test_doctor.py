import pytest
import stand_in
from click.testing import CliRunner

from tomori_env.backends.reaper import parity
from tomori_env.cli import main
from tomori_env.project import PLUGINS


@pytest.fixture
def doctor(tmp_path):
    def doctor(*arguments, **variables):
        own = {"TOMORI_CACHE": str(tmp_path / "cache"), **variables}
        return CliRunner().invoke(main, ["doctor", *arguments], env=own)

    return doctor


def test_a_sound_install_passes(doctor):
    result = doctor()
    assert result.exit_code == 0, result.output
    names = [line[7:].partition(":")[0] for line in result.output.splitlines()]
    assert names == ["versions", "cache", "Lua", "render", "extras", "shell tool"]


def test_a_cache_that_cannot_be_written_fails(doctor, tmp_path):
    (tmp_path / "cache").touch()
    result = doctor()
    assert result.exit_code == 1
    assert "FAILED cache" in result.output


def test_the_stand_in_agrees_on_the_whole_suite(doctor, tmp_path):
    stand_in.install(tmp_path)
    result = doctor("--backend", "reaper", **stand_in.environment(tmp_path))
    assert result.exit_code == 0, result.output
    assert f"{len(parity.checks())} of {len(parity.checks())} checks agree" in result.output


def test_each_difference_is_printed(doctor, tmp_path, monkeypatch):
    names = ("API: conversions", "API: folders", "render: the plain sum")
    some = [check for check in parity.checks() if check.name in names]
    monkeypatch.setattr(parity, "checks", lambda: some)
    stand_in.install(tmp_path, "other_scale", "louder")
    result = doctor("--backend", "reaper", **stand_in.environment(tmp_path))
    assert result.exit_code == 1
    assert "embedded: DB2SLIDER -> 716\n         reaper: DB2SLIDER -> 700" in result.output
    assert "DIFFER render: the plain sum\n         the renders differ by -6.0 dB" in result.output
    assert "1 of 3 checks agree" in result.output


def test_the_suite_renders_every_effect(run):
    from tomori_env.backends.embedded import EmbeddedBackend

    codes = [parity._SUITE["prelude"] + check.code for check in parity.checks() if check.tap]
    projects = [run(code, EmbeddedBackend()).workspace.project for code in codes]
    assert {fx.name for project in projects for fx in project.tracks[0].effects} == set(PLUGINS)
