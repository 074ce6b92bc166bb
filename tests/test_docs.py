"""The README and the manual, run as a reader would run them."""

import json
import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from model_server import ModelServer, solver

from tomori_env.bench_cases.suites import open_suite
from tomori_env.cli import main

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
NEED_MORE = {"reaper.md": "REAPER", "training.md": "a download", "language-models.md": "a download"}


def blocks(page, language):
    pattern = rf"^(`{{3,}})(?:{language})\n(.*?)^\1$"
    return [code for _, code in re.findall(pattern, page.read_text("utf-8"), re.S | re.M)]


def commands(page):
    lines = "".join(blocks(page, "sh|bash")).replace("\\\n", " ")
    found = re.findall(r"(?:^|&& |\w=\S+ )(?:tomori|scripts/run) (.*)", lines, re.M)
    return [shlex.split(command, comments=True) for command in found]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_readme_shows_its_real_output(capsys):
    (code,) = blocks(README, "python")
    exec(code, {})
    assert [capsys.readouterr().out] == blocks(README, "text")


@pytest.mark.parametrize(
    "page", [p for p in PAGES[1:] if p.name not in NEED_MORE], ids=lambda p: p.name
)
def test_each_snippet_runs_and_prints_what_it_says(page, capsys):
    for code in blocks(page, "python"):
        if "import " not in code:  # A piece of our own source, shown as a pattern.
            continue
        exec(code, {})
        printed = capsys.readouterr().out
        assert bool(printed) == ("print(" in code)
        assert all(said in printed for said in re.findall(r"print\(.*\)  # (.*)", code))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_has_only_options_that_exist(page):
    for words in commands(page):
        command, context = main, click.Context(main)
        while isinstance(command, click.Group):
            command = command.get_command(context, words.pop(0))
        known = {
            name
            for parameter in command.params
            for name in parameter.opts + parameter.secondary_opts
        }
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known


def test_the_readmes_evaluations_run():
    rules, model, report = (c for c in commands(README) if c[0] in ("eval", "report"))
    assert "Graph" in CliRunner().invoke(main, rules, catch_exceptions=False).stdout
    suite = open_suite("bench")
    with ModelServer(solver(list(map(suite.case, suite.ids())))) as server:
        model[model.index("--base-url") + 1] = server.url
        for words in ([*model, "--limit", "3"], report):
            assert CliRunner().invoke(main, words).exit_code == 0
    assert json.loads(Path("runs/model/summary.json").read_text())["overall"]["reward"] == 1
    assert Path("runs/model/report/index.html").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
