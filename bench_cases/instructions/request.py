"""A step's request, as whole sentences."""

import functools
import random
from collections.abc import Sequence

from tomori_env.bench_cases.case import Form, Language
from tomori_env.bench_cases.edits import FAMILY_OF, Step
from tomori_env.bench_cases.instructions.changes import changes_of
from tomori_env.bench_cases.instructions.exact import exact_ask
from tomori_env.bench_cases.instructions.intents import loose_asks
from tomori_env.bench_cases.instructions.mentions import Mention, mention
from tomori_env.bench_cases.instructions.phrasebook import Ask, Phrasebook, Split, capitalised
from tomori_env.bench_cases.songs.song import Role
from tomori_env.errors import TomoriError
from tomori_env.project import Project


def write_request(
    step: Step,
    before: Project,
    roles: Sequence[Role],
    *,
    form: Form,
    language: Language,
    split: Split,
    seed: int | str,
) -> str:
    """The words that ask for a step. Equal arguments give equal words, in any process.

    Args:
        step: What to ask for.
        before: The project that the step starts from.
        roles: The role of each of its tracks.
        form: IF0 gives numbers, IF1 the effect, and IF2 only the sound.
        language: The language to write in.
        split: Whose phrasings to use. No two splits share one.
        seed: Chooses among the phrasings. Give each step its own.

    Raises:
        TomoriError: If the form has no words for the step.
    """
    if unknown := [edit.effect for edit in step.edits if edit.effect not in FAMILY_OF]:
        raise TomoriError(f"requests have no words for {unknown[0]}")
    book = Phrasebook(language, split, random.Random(f"{seed} {form} {language}"))
    changes = changes_of(step, before)
    if form == "IF0":
        asks = [exact_ask(change, book) for change in changes]
    else:
        asks = [ask for change in changes for ask in loose_asks(change, step.rule, form, book)]

    names = [track.name for track in before.tracks]
    call = functools.cache(lambda index: mention(index, names, roles, book))
    slots = (
        {"other": call(step.rule.other).text} if step.rule and step.rule.other is not None else {}
    )
    first, *rest = (_say(ask, form, call(ask.track), roles[ask.track], slots, book) for ask in asks)
    sentences = [first, *(book.phrase("links", "also", {"request": text}) for text in rest)]
    if step.kind == "repair" and form != "IF0":
        sentences.insert(0, book.phrase("links", "too_far", {}))
    return book.term("grammar", "space").join(map(capitalised, sentences))


def _say(
    ask: Ask, form: Form, track: Mention, role: Role, shared: dict[str, str], book: Phrasebook
) -> str:
    note = book.term("note", role if role in book.terms["note"] else "pitched")
    slots = {"track": track.text, "note": note, **shared, **ask.slots}
    asides = [capitalised(book.phrase("asides", aside, {})) for aside in ask.asides]
    said = book.phrase(form, ask.intent, slots, track.plural)
    return book.term("grammar", "space").join([said, *asides])
