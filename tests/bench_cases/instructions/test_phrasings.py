import itertools
import re
from collections import Counter
from difflib import SequenceMatcher

import pytest

from tomori_env.bench_cases.case import LANGUAGES
from tomori_env.bench_cases.instructions import SPLITS
from tomori_env.bench_cases.instructions.phrasebook import load

pytestmark = pytest.mark.parametrize("language", LANGUAGES)

TECHNICAL = (
    r"\b(rea(eq|comp|gate|verbate|delay)|eq|equali[sz]\w*|compress\w*|limiter|gat(e|ed|ing)|"
    r"reverb\w*|delay\w*|stereo|width|widener|plug-?in|effects?|pan(s|ned|ning)?|faders?|gain|"
    r"volume|level|threshold|ratio|attack|release|wet|feedback|damp\w*|room size|shelf|bands?|"
    r"filter\w*|high-pass|low cut|frequenc\w+|hz|db|decibels?|ms|percent|two|three|four|five|ten)\b"
    "|均衡|压缩|噪声门|门限|混响|延迟|延时|立体声|宽度|插件|效果器|声像|推子|增益|音量|电平|阈值|比率"
    "|启动|释放|湿声|反馈|阻尼|搁架|频段|频率|滤波|高通|低切|赫兹|分贝|毫秒|百分"
    r"|\d"
)
NAMES_THE_EFFECT = (
    r"\{effect\}|eq|compress|gate|reverb|delay|stereo|fader|volume|pan"
    "|均衡|压缩|噪声门|混响|延迟|立体声|推子|音量|声像"
)


def phrasings(language, table):
    """Every split's phrasings, by intent."""
    books = [load(f"{language}/{split}")[table] for split in SPLITS]
    return {intent: [text for book in books for text in book[intent]] for intent in books[0]}


def everything(language, *tables):
    return [text for t in tables for texts in phrasings(language, t).values() for text in texts]


def slots(text):
    return set(re.findall(r"\{(\w+)\}", text))


def test_every_split_words_every_intent_with_the_same_slots(language):
    model = load("en/train")
    for split in SPLITS:
        book = load(f"{language}/{split}")
        assert {t: list(book[t]) for t in book} == {t: list(model[t]) for t in model}
        for table, intents in book.items():
            for intent, texts in intents.items():
                wanted = slots(model[table][intent][0]) - {"note"}
                assert texts
                assert [text for text in texts if slots(text) - {"note"} != wanted] == []


@pytest.mark.parametrize(("table", "least"), [("IF0", 4), ("IF1", 4), ("IF2", 12)])
def test_each_intent_has_enough_phrasings(language, table, least):
    assert min(map(len, phrasings(language, table).values())) >= least


def test_no_phrasing_is_in_two_splits_or_two_intents(language):
    texts = everything(language, "IF0", "IF1", "IF2", "links", "asides")
    bare = Counter(re.sub(r"\W", "", text.casefold()) for text in texts)
    assert [text for text, count in bare.items() if count > 1] == []


def test_if2_phrasings_are_not_one_template_with_a_word_swapped(language):
    unit = r"\w+" if language == "en" else r"\w"
    for texts in phrasings(language, "IF2").values():
        words = [re.findall(unit, re.sub(r"\{\w+\}|\|\w+", "", text)) for text in texts]
        pairs = itertools.combinations(words, 2)
        assert [(a, b) for a, b in pairs if SequenceMatcher(None, a, b).ratio() > 0.7] == []


def test_if2_names_no_effect_control_or_number(language):
    terms = load(f"{language}/terms")
    nouns = [text for t in ("quality", "treatment") for ts in terms[t].values() for text in ts]
    texts = [*everything(language, "IF2", "links", "asides"), *nouns]
    spoken = (re.sub(r"\{\w+\}", " ", text.casefold()) for text in texts)
    assert [text for text in spoken if re.search(TECHNICAL, text)] == []


def test_if1_names_the_effect_and_gives_no_step_size(language):
    for text in everything(language, "IF1"):
        assert re.search(NAMES_THE_EFFECT, text.casefold()), text
        assert not re.search(r"\d|\{amount\}|\{value\}", text), text


def test_if2_never_names_an_instrument_of_its_own(language):
    nouns = "|".join(noun[language].removeprefix("the ") for noun in load("instruments")["nouns"])
    texts = everything(language, "IF2")
    assert [text for text in texts if re.search(rf"(?<![a-z])({nouns})(?![a-z])", text)] == []
