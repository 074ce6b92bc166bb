"""What a seed decides before any note is written: style, band, key, tempo, sections and chords."""

from dataclasses import dataclass

from tomori_env.bench_cases.songs.song import Section
from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.styles import MAX_TRACKS, STYLES, TRACKS, Style, Track

SECONDS = 80.0

# Each section's name, kind and rough start. The whole band plays in the first verse and the
# choruses, which cover the excerpts that are scored.
_FORM = (
    ("Intro", "intro", 0),
    ("Verse 1", "verse", 7),
    ("Chorus 1", "chorus", 24),
    ("Verse 2", "break", 41),
    ("Chorus 2", "chorus", 56),
    ("Outro", "outro", 77),
)
_MAJOR, _MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)
_PROGRESSIONS = {  # Scale degrees, from 0.
    _MAJOR: ((0, 4, 5, 3), (0, 5, 3, 4), (0, 3, 0, 4), (5, 3, 0, 4), (0, 2, 3, 4), (1, 4, 0, 5)),
    _MINOR: ((0, 5, 2, 6), (0, 6, 5, 6), (0, 3, 5, 4), (0, 0, 3, 4), (5, 6, 0, 0), (0, 2, 6, 3)),
}


@dataclass(frozen=True)
class Bar:
    """Four beats on the chord of scale degree `chord`. `index` counts from its section's start."""

    start_s: float
    kind: str
    index: int
    is_last: bool
    chord: int


@dataclass(frozen=True)
class Plan:
    """A song's outline. `key` is the tonic's pitch class."""

    seed: int
    style: Style
    tracks: tuple[Track, ...]
    tempo_bpm: float
    swing: float
    key: int
    scale: tuple[int, ...]
    sections: tuple[Section, ...]
    bars: tuple[Bar, ...]

    def pitch(self, degree: int) -> int:
        """Semitones above C for a scale degree, which may lie in any octave."""
        return self.key + 12 * (degree // 7) + self.scale[degree % 7]

    def bar_at(self, time_s: float) -> Bar:
        return self.bars[min(int(time_s * self.tempo_bpm / 240), len(self.bars) - 1)]

    def time_s(self, bar: Bar, step: int) -> float:
        """When a sixteenth of a bar falls."""
        return bar.start_s + (step + self.swing * (step % 2)) * 15 / self.tempo_bpm


def plan_song(seed: int) -> Plan:
    """The outline that a seed gives."""
    dice = Dice(seed, "plan")
    style = dice.pick(STYLES)
    tracks = _band(style, dice)
    tempo_bpm = float(round(dice.between(*style.tempo_bpm)))
    scale = _MINOR if dice.chance(style.minor_share) else _MAJOR
    chords = {kind: dice.pick(_PROGRESSIONS[scale]) for kind in ("verse", "chorus", "break")}
    chords |= {"intro": chords["chorus"], "outro": (0, 0, 0, 0)}
    bar_s = 240 / tempo_bpm
    firsts = [round(start_s / bar_s) for _, _, start_s in _FORM]
    sections, bars = [], []
    for (name, kind, _), first, end in zip(_FORM, firsts, [*firsts[1:], None], strict=True):
        end_s = SECONDS if end is None else end * bar_s
        sections.append(Section(name, round(first * bar_s, 6), round(end_s, 6)))
        count = 1 if end is None else end - first
        bars += [
            Bar((first + index) * bar_s, kind, index, index == count - 1, chords[kind][index % 4])
            for index in range(count)
        ]
    swing, key = dice.between(0, style.swing), dice.below(12)
    return Plan(seed, style, tracks, tempo_bpm, swing, key, scale, tuple(sections), tuple(bars))


def _band(style: Style, dice: Dice) -> tuple[Track, ...]:
    fullness = dice.between(0.35, 1)
    names: list[str] = []
    for seat in style.core + tuple(seat for seat in style.extras if dice.chance(fullness)):
        players = dice.pick(seat.split("|")).split("+")
        if len(names) + len(players) <= MAX_TRACKS:
            names += players
    return tuple(track for track in TRACKS.values() if track.name in names)
