"""The package as others get it: a wheel, outside the checkout, with no extras."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("tomori_env", "agents", "bench_cases", "rewards")
OPTIONAL = [
    *("auraloss", "av", "distributed", "inspect_ai", "librosa", "mcp", "pedalboard", "pyloudnorm"),
    *("reapy", "safetensors", "stable_baselines3", "torch", "transformers", "trl"),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(site)
    return site


def tomori(site, folder, *arguments):
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL}))\n"
        "import tomori_env.rewards, tomori_env.cli\n"
        f"assert tomori_env.rewards.__file__.startswith({str(site)!r})\n"
        "tomori_env.cli.main()"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_wheel_has_every_file_inside_one_package(site):
    def files(folder):
        found = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(folder) for path in found if path.is_file()}

    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"tomori_env"}
    wanted = files(ROOT / "tomori_env") | {n / f for n in PACKAGES[1:] for f in files(ROOT / n)}
    assert files(site / "tomori_env") == wanted


def test_an_evaluation_needs_no_extra(site, tmp_path):
    arguments = ["eval", "--agent", "rules", "--limit", "3", "--reward", "project", "--out", "run"]
    result = tomori(site, tmp_path, *arguments)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "run/summary.json").read_text())["overall"]["cases"] == 3


def test_help_needs_no_extra(site, tmp_path):
    assert "train" in tomori(site, tmp_path, "--help").stdout


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("mcp", "mcp"),
        ("train ppo --minutes 1 --out x", "ppo"),
        ("train sft --minutes 1 --out x", "llm"),
        ("train grpo --minutes 1 --out x", "llm"),
        ("eval --agent sb3:x", "ppo"),
        ("eval --agent hf:x", "llm"),
        ("eval --agent noop --cluster tcp://127.0.0.1:1", "cluster"),
        ("eval --agent noop --limit 1 --mert x", "mert"),
    ],
)
def test_a_missing_extra_names_its_install_command(site, tmp_path, command, extra):
    error = tomori(site, tmp_path, *command.split()).stderr
    assert f'pip install ".[{extra}]"' in error
    assert "Traceback" not in error
