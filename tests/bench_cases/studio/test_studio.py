"""The frozen suite is what the sheets say, and its requests are fit for their forms."""

import re
from collections import Counter
from dataclasses import astuple, replace

import pytest

from tomori_env.backends import open_backend
from tomori_env.bench_cases.studio.freezing import steps_of
from tomori_env.bench_cases.studio.operations import Draw, Fade, Ride, Send, Set
from tomori_env.bench_cases.studio.tasks import read_sheets
from tomori_env.bench_cases.suite_files import read_suite
from tomori_env.bench_cases.suites import DATA, open_suite
from tomori_env.project.changes import Difference

SHEETS = read_sheets()
TASKS = [task for sheet in SHEETS for task in sheet.tasks]
JARGON = (
    r"\d|\bdB|Rea[A-Z]|compress|reverb|delay|sidechain|\bgate|\bbus\b|\bsend|automat|\bfade|\bpan\b"
    "|压缩|混响|延迟|侧链|噪声门|总线|发送|自动化|淡[入出]|声像|推子|阈值"
)


def test_the_frozen_suite_is_what_the_sheets_give():
    for sheet, frozen in zip(SHEETS, read_suite(DATA / "studio")[0], strict=True):
        made = steps_of(sheet, open_backend("embedded"))
        for ours, theirs in zip(
            made.transitions.values(), frozen.transitions.values(), strict=True
        ):
            assert not Difference.between(ours.before, theirs.before)
            assert not Difference.between(ours.reference, theirs.reference)
        assert made.records == tuple(
            replace(record, magnitude=None, silent_tracks=()) for record in frozen.records
        )
        assert min(record.magnitude for record in frozen.records) >= 0.001


def test_every_kind_of_task_is_there_several_times():
    suite = open_suite("studio", form="IF0")
    cases = [suite.case(id) for id in suite.ids()]
    counts = Counter(label for case in cases for label in (*case.families, *case.tags))
    kinds = ("sidechain", "sends", "automation", "fades", "delay", "chain", "bounded", "session")
    assert len(cases) >= 60
    assert min(counts[kind] for kind in kinds) >= 5


def test_no_other_suite_has_its_songs():
    seeds = Counter(steps.song.seed for folder in DATA.iterdir() for steps in read_suite(folder)[0])
    assert [seeds[sheet.seed] for sheet in SHEETS] == [1] * len(SHEETS)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_session_shows_its_earlier_requests_and_starts_from_their_result(language):
    suite = open_suite("studio", language=language)
    cases = {(case.song, case.step, case.form): case for case in map(suite.case, suite.ids())}
    later = [case for case in cases.values() if case.history]
    assert len(later) >= 20
    for case in later:
        earlier = cases[case.song, case.step - 1, case.form]
        assert case.history == (*earlier.history, earlier.request)[-3:]
        assert case.before == earlier.reference


def amounts(operation):
    match operation:
        case Set():
            return operation.to.values()
        case Draw():
            return [value for point in operation.points for value in point[:2]]
        case Ride() | Fade() | Send():
            return [value for value in astuple(operation) if isinstance(value, float)]
    return []


@pytest.mark.parametrize("language", ["en", "zh"])
def test_if0_states_every_number_and_if2_names_no_tool(language):
    said = ""
    for task in TASKS:
        texts = getattr(task, language)
        assert texts.keys() == task.en.keys()
        said = texts["IF0"] + (said if task.follows else "")
        numbers = {float(number) for number in re.findall(r"\d+(?:\.\d+)?", said)}
        needed = {abs(value) for operation in task.edit for value in amounts(operation)}
        assert needed <= {*numbers, *(n / 100 for n in numbers), 0, float("inf")}, task.name
        assert not re.search(JARGON, texts.get("IF2", "")), task.name
