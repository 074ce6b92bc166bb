"""Track names and roles, from the labels and file names that people give their stems."""

import functools
import itertools
import re
import unicodedata
from collections import Counter

from tomori_env.bench_cases.songs.song import Role

_VOICE = "vocal|vox|voc|voice|singer|vocalist|rapper"
_GUITAR = "guitar|gtr|git|gt"

# Model-written: the role, whole English words (plural or not), and Chinese found anywhere. The
# first match wins, so "bass drum" is a kick, "drum room" a room and "synth bass" a bass.
_KEYWORDS = (
    (Role.ROOM, "room|ambience|ambiance|amb|main system|audience|crowd", "房间|房間|环境|環境"),
    (Role.KICK, "kick|kik|bd|bass ?drum|kickdrum", "底鼓|地鼓|大鼓"),
    (Role.SNARE, "snare|snr|sd|rimshot", "军鼓|軍鼓|小鼓"),
    (
        Role.BACKING_VOCAL,
        f"bg ?vox|bgv|bv|bvox|choir|ad ?lib|vocalists"
        f"|(backing|back|background|backup|bg|bk|gang|harmony|b) ?({_VOICE})"
        f"|({_VOICE})s? (backing|back|background|bg|harmony|harmonies|double|dbl|dt)",
        "和声|和聲|伴唱|合唱",
    ),
    (
        Role.LEAD_VOCAL,
        f"(lead|ld)?({_VOICE})|lv|rap|(fe)?male speaker|acapella",
        "主唱|人声|人聲|[男女][声聲]|歌手",
    ),
    (Role.WINDS, "bass (clarinet|trombone|flute)|bassoon", "巴松|低音管"),
    (Role.BASS, "(sub|synth|contra)?bass(line)?|sub|808$", "贝斯|貝斯|贝司|貝司|低音"),
    (
        Role.KEYS,
        "piano|pno|key|keyboard|rhodes|wurli(tzer)?|organ|hammond|clav(inet)?|harpsichord"
        "|mellotron|accordion|harmonium|celesta|mallet|marimba|vibraphone|vibes|xylophone"
        "|glock(enspiel)?|(pitched|chromatic) percussion",
        "钢琴|鋼琴|键盘|鍵盤|风琴|風琴|电钢|電鋼|电子琴|電子琴|木琴",
    ),
    (
        Role.PERCUSSION,
        "(hi ?)?hat|hh|cymbal|ride|crash|perc|percussion|shaker|tamb(ourine)?|conga|bongo|clap"
        "|snap|cowbell|cajon|tabla|timpani|djembe|darbuka|doumbek|cabasa|guiro|clave|gong|chime",
        "镲|鑔|钹|鈸|打击|打擊|沙锤|沙錘|铃鼓|鈴鼓|手鼓|拍手",
    ),
    (
        Role.DRUMS,
        "drum(kit|set)?|kit|tom|overhead|oh|beat|breakbeat|batterie|schlagzeug",
        "鼓",
    ),
    (
        Role.ACOUSTIC_GUITAR,
        f"(acoustic|ac|aco|acc|a|nylon|classical) ?({_GUITAR})|({_GUITAR}) (acoustic|ac)|acoustic$"
        "|12 string|banjo|mandolin|ukulele|uke|dobro|harp|oud|sitar|guzheng|pipa|plucked",
        "木吉他|[声聲]吉他|民谣吉他|民謠吉他|古典吉他|尤克里里|古筝|古箏|琵琶|竖琴|豎琴",
    ),
    (Role.ELECTRIC_GUITAR, f"(e|el|elec)?({_GUITAR})|guitare|gitarre|guitarra|steel$", "吉他"),
    (Role.PAD, "pad|drone|atmos(phere)?", "铺底|鋪底|氛围|氛圍"),
    (
        Role.STRINGS,
        "string|violin|vln|viola|cello|celli|fiddle|erhu",
        "弦乐|弦樂|提琴|二胡",
    ),
    (
        Role.WINDS,
        "flute|piccolo|clarinet|oboe|sax(ophone)?|trumpet|trombone|tuba|horn|brass|reed|pipe"
        "|(wood)?wind|harmonica|recorder|whistle|dizi",
        "笛|箫|簫|萨克斯|薩克斯|[小长長圆圓][号號]|管|唢呐|嗩吶|口琴",
    ),
    (Role.SYNTH, "synth(esi[sz]er)?|syn|arp|pluck|moog|sequencer?|sampler", "合成"),
    (Role.EFFECTS, "s?fx|effect|riser|sweep|build|impact|noise|scratches|foley", "音效|效果"),
    (Role.BACKING_VOCAL, "harmony|harmonies|backings?$", "垫音|墊音"),
)


def role_of(label: str) -> Role:
    """The role that a label names, in English or Chinese, or `OTHER`."""
    text = " ".join(re.findall(r"[a-z]+|\d+|[^\W\da-z]+", " ".join(words(label)).casefold()))
    text = re.sub(r"(?<=\D) \d{1,2}$", "", text)
    return next((role for role, pattern in _patterns() if pattern.search(text)), Role.OTHER)


def words(label: str) -> list[str]:
    """Split at spaces, underscores and camel case: "06_ElecGtr2" is 06, Elec, Gtr and 2."""
    text = unicodedata.normalize("NFKC", label)
    text = "".join(c if c.isprintable() else " " for c in text)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-rt-z])|(?<=[a-z])(?=\d)", " ", text)
    text = re.sub(r"^(\d+)[-.、]*(?=[^\W\d])", r"\1 ", text)
    return [word for word in re.split(r"[\s_]+", text) if word.strip("-–—.")]


def labels_from_files(file_stems: list[str]) -> list[str]:
    """Drop track numbers, and the words that all the files share, such as the song's title."""
    names = _without_numbers([words(stem) for stem in file_stems])
    names = _without_numbers(_without_shared_start(names))
    names = [name[::-1] for name in _without_shared_start([name[::-1] for name in names], step=-1)]
    return [" ".join(name) for name in names]


def track_names(labels: list[str]) -> list[str]:
    """Capitalise labels, and number those that repeat."""
    names = [" ".join(w.capitalize() if w.islower() else w for w in words(x)) for x in labels]
    names = [name if _has_letters(name) else f"Track {name}".strip() for name in names]
    counts = Counter(name.casefold() for name in names)
    taken = set(counts)
    for index, name in enumerate(names):
        if counts[name.casefold()] > 1:
            numbered = (f"{name} {number}" for number in itertools.count(1))
            names[index] = next(new for new in numbered if new.casefold() not in taken)
            taken.add(names[index].casefold())
    return names


@functools.cache
def _patterns() -> list[tuple[Role, re.Pattern[str]]]:
    return [(role, re.compile(rf"\b({en})s?\b|{zh}")) for role, en, zh in _KEYWORDS]


def _without_numbers(names: list[list[str]]) -> list[list[str]]:
    """Only where most files are numbered: a lone "12 String" keeps its 12. 808 is a machine."""
    numbered = [len(n) > 1 and bool(re.fullmatch(r"[0-2]?\d{1,2}[.)]?", n[0])) for n in names]
    if 2 * sum(numbered) <= len(names):
        return names
    return [name[1:] if drop else name for name, drop in zip(names, numbered, strict=True)]


def _without_shared_start(names: list[list[str]], step: int = 1) -> list[list[str]]:
    """Shared words stay where they say what the stems are, as in "Guitar L" and "Guitar R"."""
    columns = zip(*names, strict=False)
    count = len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))
    for cut in range(count, 0, -1):
        rests = [" ".join(name[cut:][::step]) for name in names]
        known = sum(role_of(rest) is not Role.OTHER for rest in rests)
        is_noise = role_of(" ".join(names[0][:cut][::step])) is Role.OTHER
        if all(map(_has_letters, rests)) and (is_noise or 2 * known > len(names)):
            return [name[cut:] for name in names]
    return names


def _has_letters(text: str) -> bool:
    return any(character.isalpha() for character in text)
