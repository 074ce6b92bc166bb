import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

import tomori_env
from tomori_env.errors import InfrastructureError
from tomori_env.project import Project
from tomori_env.reascript.script import Workspace
from tomori_env.session import Rules, Session
from tomori_env.tools import sandbox, shell
from tomori_env.tools.actions import action

sandboxed = pytest.mark.skipif(
    bool(sandbox.sandbox_problem()), reason=str(sandbox.sandbox_problem())
)
REFUSED = "Error: A command may hold 20,000 characters, and no NUL."
PEAK = 'python -c "import soundfile; print(f\'{soundfile.read(\\"%s\\")[0].max():.2f}\')"'


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("song")
    (folder / "again").mkdir()
    tone = np.sin(2 * np.pi * 1000 * np.arange(48_000) / 48_000)
    files = ["bass.wav", "主唱 é.wav", "again/bass.wav"]
    for number, name in enumerate([*files, "finished mix.wav"], 1):
        soundfile.write(folder / name, number / 10 * tone, 48_000, "FLOAT")
    (folder / "suite.json").write_text("the answers")
    (folder / files[1]).chmod(0o600)
    return Project.new([(name, name, 1) for name in files], folder=folder)


def run(session, command):
    return session.step(action("shell", command=command))


@pytest.mark.parametrize("environment", [{"PATH": ""}, {"TOMORI_SHELL": "off"}])
def test_without_a_sandbox_the_tool_is_not_offered(environment):
    code = "from tomori_env.session import Rules; print(Rules().text_prompt)"
    prompt = subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment)
    assert b"run_lua(" in prompt
    assert b"shell(" not in prompt


def test_no_analysis_has_no_shell(project):
    assert "no tool 'shell'" in run(Session(project, Rules(workflow="no_analysis")), "true")


@sandboxed
def test_only_the_stems_in_use_and_this_episodes_renders_are_in_sight(project):
    session, other = Session(project), Session(project)
    session.step(action("render", track=0))
    finished = Project.new([("Mix", "finished mix.wav", 1)], folder=project.folder)
    session.desk.workspace = Workspace(finished)
    stems = ["./stems/2/bass.wav", "./stems/bass.wav", "./stems/主唱 é.wav"]
    assert run(other, "find . -type f | sort").splitlines()[1:] == stems
    assert run(session, "find . -type f | sort").splitlines()[1:] == ["./render-0001.wav", *stems]
    assert run(session, PEAK % "render-0001.wav") == "Exit status 0.\n0.10"
    assert run(session, PEAK % "stems/主唱 é.wav") == "Exit status 0.\n0.20"


@sandboxed
def test_python_has_the_analysis_libraries_and_no_other(project):
    script = (
        "import importlib.util, scipy.fft\n"
        "print([n for n in ('tomori_env', 'pip', 'pytest') if importlib.util.find_spec(n)])"
    )
    assert run(Session(project), f"python - <<EOF\n{script}\nEOF") == "Exit status 0.\n[]"


@sandboxed
def test_our_package_and_the_songs_folder_are_out_of_sight(project):
    paths = [tomori_env.__file__, __file__, project.folder / "suite.json"]
    result = run(Session(project), "; ".join(f"cat '{path}'" for path in paths))
    assert result.count("No such file") == 3


@sandboxed
def test_a_package_installed_among_the_systems_libraries_is_hidden(project, tmp_path, monkeypatch):
    system = tmp_path / "lib"
    for name in (
        "python3/dist-packages/tomori_env/a",
        "app/tomori_env/b",
        "app/cases/c",
        "libz.so",
    ):
        (system / name).parent.mkdir(parents=True, exist_ok=True)
        (system / name).touch()
    monkeypatch.setattr(sandbox, "_PACKAGE", system / "app/tomori_env")
    monkeypatch.setattr(sandbox, "_SYSTEM", [*sandbox._SYSTEM, str(system)])
    monkeypatch.setattr(sandbox, "_programs", sandbox._programs.__wrapped__)
    assert run(Session(project), f"cd {system}; find . -type f") == "Exit status 0.\n./libz.so"


@sandboxed
def test_no_variable_of_ours_is_passed_on(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    result = run(Session(project), "env; cat /proc/[0-9]*/environ")
    assert "HOME=" in result
    assert "sk-made-up" not in result


@sandboxed
def test_there_is_no_network(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = run(Session(project), f"echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]}")
    assert "Connection refused" in result


@sandboxed
def test_a_render_cannot_be_swapped_for_a_link_to_another_file(project):
    session = Session(project)
    session.step(action("render", track=0))
    render = session.desk.renders() / "render-0001.wav"
    content, secret = render.read_bytes(), project.folder / "finished mix.wav"
    for place in (render.name, render):
        run(
            session, f"ln -s '{secret}' link.wav; mv -f link.wav {place}; ln -sf '{secret}' {place}"
        )
    assert list(render.parent.iterdir()) == [render]
    assert not render.is_symlink() and render.read_bytes() == content
    assert "nil" in session.step(action("run_lua", code='return (io.open("link.wav"))'))


@sandboxed
def test_a_command_changes_nothing_and_leaves_nothing(project):
    session, stem = Session(project), project.folder / "bass.wav"
    session.step(action("render"))
    files = [stem, session.desk.renders() / "render-0001.wav"]
    before = [path.read_bytes() for path in files]
    run(session, "echo >stems/bass.wav; echo >render-0001.wav; rm -f render-0001.wav")
    assert run(session, "ln -s /x render-0002.wav; mkfifo render-0003.wav") == "Exit status 0."
    assert [path.read_bytes() for path in files] == before
    assert list(session.desk.renders().iterdir()) == files[1:]
    assert run(session, "ls") == "Exit status 0.\nrender-0001.wav\nstems"


@sandboxed
@pytest.mark.parametrize(
    ("limit", "command", "expected"),
    [
        ({"seconds": 1}, "echo so far; setsid sleep 31.4 & wait", "limit of 1 s.\nso far"),
        ({"processes": 8}, "for n in {1..12}; do sleep 31.4 & done; wait", "of 8 processes"),
        ({"output_mb": 1}, "yes", "limit of 1 MB of output"),
        ({"disk_mb": 1}, "for n in 1 2 3; do head -c 500k /dev/zero >$n; done", "No space left"),
        ({"memory_mb": 60}, "python -c 'bytearray(10**8)'", "MemoryError"),
        (
            {"memory_mb": 60},
            "f() { python -c 'import time; a = b\"a\" * 35_000_000; time.sleep(31.4)'; }; f & f",
            "limit of 60 MB of memory",
        ),
    ],
)
def test_limits_stop_a_command_and_all_that_it_started(
    project, monkeypatch, limit, command, expected
):
    monkeypatch.setattr(shell, "LIMITS", replace(shell.LIMITS, **limit))
    result = run(Session(project), command)
    assert expected in result
    assert len(result) < 8200
    processes = psutil.process_iter(["cmdline"])
    sleepers = [each for each in processes if each.info["cmdline"] == ["sleep", "31.4"]]
    assert not psutil.wait_procs(sleepers, timeout=10)[1]


@sandboxed
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo 没有 >/dev/stderr; exit 3", "Exit status 3.\n没有"),
        (r"printf '\377'", "Exit status 0.\n\ufffd"),
        ("sleep 100 & cat", "Exit status 0."),
        ("--help", "Exit status 127.\nbash: line 1: --help: command not found"),
        ("echo \ud83d", "Exit status 0.\n?"),
        ("a\0b", REFUSED),
        pytest.param("#" * 150_000, REFUSED, id="long"),
    ],
)
def test_whatever_a_command_does_is_an_observation(project, command, expected):
    assert run(Session(project), command) == expected


@sandboxed
@pytest.mark.skipif("ffmpeg" not in shell.SHELL.description, reason="needs ffmpeg")
def test_ffmpeg_gives_the_same_text_in_every_episode(project):
    command = "pwd; ffmpeg -i stems/bass.wav -af volumedetect -f null -"
    first, second = (run(Session(project), command) for _ in range(2))
    assert "max_volume: -20.0 dB" in first
    assert first == second


@sandboxed
@pytest.mark.parametrize(
    ("command", "measured"),
    [
        ("true", False),
        ("ls -l stems", False),
        ("python -c 'print(1)'", False),
        (PEAK % "stems/missing.wav", False),
        (PEAK % "stems/bass.wav", True),
    ],
)
def test_only_an_analysis_of_audio_is_a_measurement(project, command, measured):
    session = Session(project, Rules(workflow="forced_measurement"))
    run(session, command)
    assert session.desk.measured == measured


@sandboxed
def test_a_sandbox_that_fails_to_start_is_not_blamed_on_the_command():
    with pytest.raises(InfrastructureError, match="did not start"):
        sandbox.run("true", {"gone.wav": Path("/no/such/file.wav")}, sandbox.Limits())
