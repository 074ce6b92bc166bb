"""The composer: the notes that each kind of player plays."""

from collections.abc import Iterator
from typing import NamedTuple

from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.plan import Bar, Plan

KICK, SNARE, HAT, OPEN_HAT, CRASH, HIGH_TOM, LOW_TOM = range(7)

_ACCENTS = {"X": 1.0, "x": 0.75, "5": 0.8, "8": 0.8, "o": 0.45}
_EFFORT = {"intro": 0.65, "verse": 0.78, "break": 0.62, "chorus": 1.0, "outro": 0.9}
_HELD = "X..............."
_PHRASES = (  # Two bars, with room to breathe.
    "..x.x.X...x.x.x.X.....x.x...-...",
    "X...x.x.x..x..x.X.......-.......",
    "..xxx.X.x.x...x.x.X.....x..-....",
    "X.....x.X...x.x.x.......x....-..",
    "....x.x.X..x..x.-.x.x.X......-..",
    "x.x.X...-.x.x.X.x.........-.....",
)


class Note(NamedTuple):
    """A note. `pitch` is a MIDI number, or a drum; `velocity` is about 1 at its loudest."""

    start_s: float
    seconds: float
    pitch: int
    velocity: float


class Player:
    """Writes one track's notes, with a person's unevenness unless the style is electronic."""

    def __init__(self, plan: Plan, dice: Dice) -> None:
        self.plan, self.dice = plan, dice
        self._looseness_s = 0.0005 if plan.style.electronic else dice.between(0.003, 0.007)

    def drums(self) -> list[Note]:
        """A beat, with a fill that closes each section and a crash that opens it."""
        beat = Dice(self.plan.seed, "beat")  # Every drum microphone hears the same drummer.
        verse, chorus = beat.pick(self.plan.style.beats), beat.pick(self.plan.style.beats)
        notes = []
        for bar in self._bars(resting="intro", last_bar_too=False):
            kick, snare, hat = chorus if bar.kind == "chorus" else verse
            rows = {KICK: kick, SNARE: "" if bar.kind == "break" else snare, HAT: hat}
            if bar.kind == "outro":
                rows = {KICK: "X", LOW_TOM: "x"}
            elif bar.is_last:
                rows = {drum: row[:10] for drum, row in rows.items()}
                rows |= {
                    SNARE: f"{snare[:10]}xX",
                    HIGH_TOM: f"{'.' * 12}Xx",
                    LOW_TOM: f"{'.' * 14}XX",
                }
            elif bar.kind == "chorus" and bar.index % 2:
                rows |= {HAT: hat[:14], OPEN_HAT: f"{'.' * 14}x"}
            if bar.index == 0 or (bar.kind == "chorus" and bar.index % 4 == 0):
                rows[CRASH] = "X"
            for drum, row in rows.items():
                notes += [hit._replace(pitch=drum) for _, hit in self._hits(bar, row)]
        return notes

    def percussion(self, *rhythms: str) -> list[Note]:
        """One pattern throughout. Each accent is a pitch, since it is struck another way."""
        rhythm = self.dice.pick(rhythms)
        return [
            hit._replace(pitch="oxX".index(mark))
            for bar in self._bars(resting=self.dice.pick(("intro", "break")))
            for mark, hit in self._hits(bar, self._rhythm(bar, rhythm))
        ]

    def bass(self) -> list[Note]:
        """Roots, fifths and octaves, from E1 up."""
        verse, chorus = (self.dice.pick(self.plan.style.bass_lines) for _ in range(2))
        notes = []
        for bar in self._bars(resting="intro", last_bar_too=False):
            root = 28 + (self.plan.pitch(bar.chord) - 28) % 12
            fifth = self.plan.pitch(bar.chord + 4) - self.plan.pitch(bar.chord)
            for mark, hit in self._hits(bar, self._rhythm(bar, verse, chorus)):
                notes.append(hit._replace(pitch=root + {"5": fifth, "8": 12}.get(mark, 0)))
        return notes

    def chords(
        self, lowest: int, size: int, *, strum_s: float = 0, root_below: bool = False
    ) -> list[Note]:
        """Chords in rhythm. Soft strokes go upwards and catch only the top notes."""
        verse, chorus = (self.dice.pick(self.plan.style.chord_rhythms) for _ in range(2))
        notes = []
        for bar in self.plan.bars:
            chord = self._voicing(bar, lowest, size)
            for mark, hit in self._hits(bar, self._rhythm(bar, verse, chorus)):
                for order, pitch in enumerate(chord[:-4:-1] if mark == "o" else chord):
                    velocity = hit.velocity * self.dice.between(0.75, 1.05)
                    notes.append(Note(hit.start_s + order * strum_s, hit.seconds, pitch, velocity))
            if root_below:
                root = lowest - 18 + (self.plan.pitch(bar.chord) - lowest + 18) % 12
                notes += [hit._replace(pitch=root) for _, hit in self._hits(bar, _HELD)]
        return notes

    def power_chords(self) -> list[Note]:
        """Root, fifth and octave; the soft strokes are damped with the palm."""
        verse, chorus = (self.dice.pick(self.plan.style.chord_rhythms) for _ in range(2))
        notes = []
        for bar in self._bars(resting="break", last_bar_too=False):
            root = 40 + (self.plan.pitch(bar.chord) - 40) % 12
            for mark, hit in self._hits(bar, self._rhythm(bar, verse, chorus)):
                seconds = hit.seconds * (0.3 if mark == "o" else 0.9)
                for order, interval in enumerate((0, 7, 12)):
                    start_s = hit.start_s + 0.003 * order
                    notes.append(Note(start_s, seconds, root + interval, hit.velocity))
        return notes

    def held_chords(self, lowest: int, size: int) -> list[Note]:
        """A chord a bar."""
        return [
            hit._replace(pitch=pitch)
            for bar in self._bars(resting=self.dice.pick(("intro", "break")))
            for _, hit in self._hits(bar, _HELD)
            for pitch in self._voicing(bar, lowest, size)
        ]

    def arpeggio(self, lowest: int, rhythm: str, ring: float) -> list[Note]:
        """A chord's notes one by one, each lasting `ring` times the gap to the next."""
        figure = [self.dice.below(5) for _ in range(self.dice.pick((6, 8)))]
        notes = []
        for bar in self._bars(resting="break"):
            chord = self._voicing(bar, lowest, 5)
            for index, (_, hit) in enumerate(self._hits(bar, self._rhythm(bar, rhythm))):
                pitch = chord[figure[index % len(figure)]]
                notes.append(Note(hit.start_s, hit.seconds * ring, pitch, hit.velocity))
        return notes

    def tune(self, centre: int, name: str, *, above: int = 0, resting: str = "intro") -> list[Note]:
        """Two-bar phrases that recur. The same `name` is the same tune, `above` degrees higher."""
        middle = min(range(70), key=lambda degree: abs(self.plan.pitch(degree) - centre))
        notes = []
        for bar in self._bars(resting=resting):
            phrase = Dice(self.plan.seed, name, bar.kind, bar.index // 2 % 2)
            rhythm, walk = phrase.pick(_PHRASES), phrase.many(-2.5, 2.5, 32)
            if bar.index % 2:
                continue
            degree = middle + (2 if bar.kind == "chorus" else 0)
            rhythm = rhythm[:13] + "-" if bar.is_last else rhythm
            for index, (mark, hit) in enumerate(self._hits(bar, self._rhythm(bar, rhythm))):
                degree = min(max(degree + round(walk[index]), middle - 3), middle + 5)
                chord = self.plan.bar_at(hit.start_s + 0.05).chord
                if mark == "X" or hit.seconds > 0.5:  # Weighty notes belong to the chord.
                    degree -= (0, 1, 0, 1, 0, 1, -1)[(degree - chord) % 7]
                notes.append(hit._replace(pitch=self.plan.pitch(degree + above)))
        return notes

    def _bars(self, *, resting: str, last_bar_too: bool = True) -> list[Bar]:
        return [b for b in self.plan.bars if b.kind != resting or (b.is_last and not last_bar_too)]

    def _rhythm(self, bar: Bar, verse: str, chorus: str | None = None) -> str:
        return {"outro": _HELD, "chorus": chorus or verse}.get(bar.kind, verse)

    def _voicing(self, bar: Bar, lowest: int, size: int) -> list[int]:
        classes = {self.plan.pitch(bar.chord + third) % 12 for third in (0, 2, 4)}
        return [pitch for pitch in range(lowest, 128) if pitch % 12 in classes][:size]

    def _hits(self, bar: Bar, pattern: str) -> Iterator[tuple[str, Note]]:
        """Each mark of a pattern as a note with no pitch yet, held until the next mark."""
        steps = [step for step, mark in enumerate(pattern) if mark != "."]
        effort = _EFFORT[bar.kind] * (1 + self.dice.around(0.05))
        for step, end in zip(steps, [*steps[1:], len(pattern)], strict=False):
            if pattern[step] != "-":
                start_s, end_s = self.plan.time_s(bar, step), self.plan.time_s(bar, end)
                late_s = self.dice.around(self._looseness_s)
                velocity = effort * _ACCENTS[pattern[step]] * (1 + self.dice.around(0.08))
                seconds = 2.0 if bar.kind == "outro" else end_s - start_s
                yield pattern[step], Note(max(0, start_s + late_s), seconds, 0, velocity)
