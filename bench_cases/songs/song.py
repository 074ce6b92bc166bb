"""A song: its stems, what each one is, and its sections."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

Fingerprint: TypeAlias = str | tuple[float, ...]
"""A file's SHA-256 or, for synthesised audio, whose bits vary by processor, levels in dB."""


class Role(StrEnum):
    """What a stem is, as finely as mixing rules need."""

    DRUMS = "drums"  # A whole kit, its overheads or its toms.
    KICK = "kick"
    SNARE = "snare"
    PERCUSSION = "percussion"  # Hi-hats and cymbals too.
    BASS = "bass"
    ACOUSTIC_GUITAR = "acoustic_guitar"  # Other plucked strings too.
    ELECTRIC_GUITAR = "electric_guitar"
    KEYS = "keys"
    PAD = "pad"
    SYNTH = "synth"
    STRINGS = "strings"
    WINDS = "winds"  # Brass too.
    LEAD_VOCAL = "lead_vocal"
    BACKING_VOCAL = "backing_vocal"
    ROOM = "room"
    EFFECTS = "effects"
    OTHER = "other"


@dataclass(frozen=True)
class Stem:
    """One track: `name` is unique in its song, and `file` is relative to the song's folder."""

    name: str
    file: str
    role: Role
    channels: int
    seconds: float
    fingerprint: Fingerprint | None = None


@dataclass(frozen=True)
class Section:
    """A named part of a song."""

    name: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Song:
    """Stems that start together. Call `ensure_audio` before reading their files.

    Attributes:
        mix: The finished mix that came with the stems, if any.
        seed: Set for a built-in song.
        catalogued: Whether `name` is in the catalogue of songs that can be downloaded.
    """

    name: str
    folder: Path
    stems: tuple[Stem, ...]
    seconds: float
    tempo_bpm: float | None = None
    sections: tuple[Section, ...] = ()
    mix: Path | None = None
    seed: int | None = None
    catalogued: bool = False

    def path(self, stem: Stem) -> Path:
        """Where a stem's audio is."""
        return self.folder / stem.file
