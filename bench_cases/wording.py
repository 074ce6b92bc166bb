"""Giving records their requests. No audio is needed, so a suite's text can be written again."""

from dataclasses import replace

from tomori_env.bench_cases.case import FORMS, LANGUAGES, Form, Language
from tomori_env.bench_cases.edits import Step
from tomori_env.bench_cases.instructions import Split, write_request
from tomori_env.bench_cases.records import Record, SongSteps


def request_for(
    steps: SongSteps, number: int, form: Form, language: Language, split: Split, wording: int = 0
) -> str:
    """The words for one of a song's `Step`s."""
    step, before = steps.by_number[number].step, steps.transitions[number].before
    assert isinstance(step, Step)
    seed = f"{steps.label} {number} {wording}"
    request = write_request(
        step, before, steps.roles, form=form, language=language, split=split, seed=seed
    )
    # An old project's track names can hold bytes that are not UTF-8.
    return request.encode(errors="replace").decode()


def worded(steps: SongSteps) -> SongSteps:
    """With each `Step` asked for in every form and language, in the test suites' phrasings."""

    def word(record: Record) -> Record:
        requests = {
            language: {f: request_for(steps, record.number, f, language, "test") for f in FORMS}
            for language in LANGUAGES
        }
        return replace(record, requests=requests)

    records = (
        word(record) if isinstance(record.step, Step) else record for record in steps.records
    )
    return replace(steps, records=tuple(records))
