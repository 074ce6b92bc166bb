"""Coverage-guided fuzzing of the parsers. It is not part of the test suite.

    pip install atheris
    cd tests && python -m robustness.fuzz rpp CORPUS_FOLDER -max_total_time=600

The other targets are `state` and `action`. An input that breaks an invariant is saved as `crash-*`;
to run it again, give it in place of the folder.
"""

import sys
from pathlib import Path

import atheris

PARSERS = ["tomori_env.project", "tomori_env.tools.actions"]
with atheris.instrument_imports(include=PARSERS):
    from robustness import invariants, mistakes

    from tomori_env.project import PLUGINS, Project, ProjectError
    from tomori_env.project.effects.plugin import Vst

VSTS = [name for name, plugin in PLUGINS.items() if isinstance(plugin.container, Vst)]


def rpp(data):
    text = data.decode(errors="surrogateescape")
    try:
        project = Project.parse(text)
    except ProjectError:
        return
    assert project.text == text
    invariants.check_project(project)


def state(data):
    """The first byte picks the plug-in."""
    invariants.check_state(VSTS[sum(data[:1]) % len(VSTS)], data[1:])


def action(data):
    invariants.check_action(data.decode(errors="surrogateescape"))


def _around(lines):
    item = f"<ITEM\nLENGTH 1\n{lines}\n<SOURCE WAVE\nFILE a.wav\n>\n>"
    return f"<REAPER_PROJECT\n<TRACK\n{lines}\n<FXCHAIN\n{lines}\n>\n{item}\n>\n>\n".encode()


SEEDS = {
    rpp: [invariants.TARGET.reference.text.encode(), *map(_around, mistakes.LINES)],
    state: [bytes([at]) + PLUGINS[name].default_state for at, name in enumerate(VSTS)],
    action: [
        b'<think>{"name": "deliver"}</think>[{"function": {"name": "a", "arguments": "{}"}}]',
        b'<tool_call>{"name": "run_lua", "parameters": {"code": "x"}}</tool_call>',
        b'```lua\nreturn 1\n```\n```json\n{"name": "render", "arguments": {"end_s": 1e9}}\n```',
    ],
}

if __name__ == "__main__":
    target, corpus = globals()[sys.argv.pop(1)], Path(sys.argv[1])
    if not corpus.exists():
        corpus.mkdir()
        for number, seed in enumerate(SEEDS[target]):
            (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, atheris.instrument_func(target))
    atheris.Fuzz()
