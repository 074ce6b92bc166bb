"""The tracks that a song can have, and the styles that choose among them. All model-written."""

from dataclasses import dataclass

from tomori_env.bench_cases.songs.song import Role


@dataclass(frozen=True)
class Track:
    """A track. A `miked` one hears the room, and the room hears it."""

    name: str
    role: Role
    channels: int = 1
    miked: bool = True


TRACKS = {
    track.name: track
    for track in (
        Track("Drums", Role.DRUMS, 2),
        Track("Kick", Role.KICK),
        Track("Snare", Role.SNARE),
        Track("Overheads", Role.DRUMS, 2),
        Track("Hi-Hat", Role.PERCUSSION),
        Track("Shaker", Role.PERCUSSION),
        Track("Tambourine", Role.PERCUSSION),
        Track("Congas", Role.PERCUSSION),
        Track("Bass", Role.BASS, miked=False),
        Track("Upright Bass", Role.BASS),
        Track("Synth Bass", Role.BASS, miked=False),
        Track("Acoustic Guitar", Role.ACOUSTIC_GUITAR),
        Track("Mandolin", Role.ACOUSTIC_GUITAR),
        Track("Electric Guitar", Role.ELECTRIC_GUITAR),
        Track("Rhythm Guitar", Role.ELECTRIC_GUITAR),
        Track("Lead Guitar", Role.ELECTRIC_GUITAR),
        Track("Piano", Role.KEYS, 2),
        Track("Electric Piano", Role.KEYS, 2, miked=False),
        Track("Organ", Role.KEYS, 2),
        Track("Pad", Role.PAD, 2, miked=False),
        Track("Synth", Role.SYNTH, miked=False),
        Track("Strings", Role.STRINGS, 2),
        Track("Violin", Role.STRINGS),
        Track("Flute", Role.WINDS),
        Track("Horns", Role.WINDS),
        Track("Lead Vocal", Role.LEAD_VOCAL),
        Track("Backing Vocals", Role.BACKING_VOCAL, 2),
        Track("Room", Role.ROOM, 2),
    )
}
MAX_TRACKS = 12


@dataclass(frozen=True)
class Style:
    """What a style chooses from. A pattern is a bar of sixteenths: X loud, x medium, o soft.

    Attributes:
        core: Seats that are always filled, each with one of "A|B+C": track A, or tracks B and C.
        extras: Seats that may be filled.
        beats: Patterns for kick, snare and hi-hat.
        bass_lines: Patterns in which 5 and 8 are the fifth and the octave, and - ends a note.
        chord_rhythms: Patterns for whatever plays chords.
        swing: The most by which every second sixteenth is late, in sixteenths.
        electronic: Whether the drums are a machine's, and the timing exact.
    """

    name: str
    tempo_bpm: tuple[int, int]
    minor_share: float
    core: tuple[str, ...]
    extras: tuple[str, ...]
    beats: tuple[tuple[str, str, str], ...]
    bass_lines: tuple[str, ...]
    chord_rhythms: tuple[str, ...]
    swing: float = 0.0
    electronic: bool = False


_KIT = "Drums|Kick+Snare+Overheads"
_EIGHTHS, _SIXTEENTHS, _BACKBEAT = "X.o.x.o.X.o.x.o.", "XoxoXoxoXoxoXoxo", "....X.......X..."

STYLES = (
    Style(
        "pop",
        (92, 124),
        0.3,
        (_KIT, "Bass", "Acoustic Guitar|Electric Guitar", "Piano|Electric Piano", "Lead Vocal"),
        ("Backing Vocals", "Room", "Lead Guitar", "Pad|Strings", "Shaker|Tambourine"),
        (
            ("X.......X.x.....", _BACKBEAT, _EIGHTHS),
            ("X.....x.X.......", _BACKBEAT, _SIXTEENTHS),
            ("X..x..x...x.....", "....X..o....X...", _EIGHTHS),
        ),
        ("X.....x.X.....5.", "X.x.x.x.X.x.x.5.", "X..x..x-..5.8.5."),
        ("X...x.o...o.x.o.", "X..x..x.X..x..x.", "X.o.x.ooX.o.x.oo"),
    ),
    Style(
        "rock",
        (108, 152),
        0.6,
        (_KIT, "Bass", "Rhythm Guitar", "Lead Vocal"),
        ("Lead Guitar", "Room", "Backing Vocals", "Electric Guitar", "Organ|Piano", "Tambourine"),
        (
            ("X.......X.x.....", _BACKBEAT, _EIGHTHS),
            ("X.x...x.X.x.....", _BACKBEAT, "X.x.X.x.X.x.X.x."),
            ("X.....x...x...x.", "....X.......X..o", "X...X...X...X..."),
        ),
        ("X.x.x.x.X.x.x.x.", "X.x.x.x.X.x.5.8.", "X.....x.X.x...5."),
        ("X.o.o.X.o.o.X.o.", "X.o.o.o.X.o.o.o.", "X.....X...o.X.o."),
    ),
    Style(
        "folk",
        (84, 132),
        0.2,
        ("Acoustic Guitar", "Upright Bass", "Violin|Flute|Flute+Violin", "Room"),
        ("Lead Vocal|Lead Vocal+Backing Vocals", "Mandolin", "Shaker|Congas|Drums", "Piano"),
        (
            ("x.......x.......", "..o.x.o...o.x.oo", "..o...o...o...o."),
            ("x.......x.....o.", "....x.......x...", "o.o.o.o.o.o.o.o."),
        ),
        ("X.......5.......", "X...5...X...5...", "X.....x.5......."),
        ("X...x.o.X.o.x.o.", "X.o.x.o...o.x.o.", "X.ooX.ooX.ooX.oo"),
        swing=0.2,
    ),
    Style(
        "funk",
        (90, 116),
        0.6,
        (_KIT, "Bass", "Electric Guitar", "Electric Piano|Organ"),
        ("Lead Vocal|Lead Vocal+Backing Vocals", "Horns", "Room", "Congas", "Tambourine|Shaker"),
        (
            ("X.x.......x..x..", "....X..o.o..X..o", _SIXTEENTHS),
            ("X..x..x...x.....", ".o..X..o.o..X...", _EIGHTHS),
        ),
        ("X.-x-.8-..x-5.8-", "X..-..x-5-.x-.8-", "X-.x8-..x.5-.x8-"),
        ("X-.o-.X-.o-.X-o-", "..X-.oX-..X-.oX-", "X..-..X-..o-X..-"),
        swing=0.25,
    ),
    Style(
        "ballad",
        (64, 84),
        0.35,
        ("Piano", "Bass|Upright Bass", "Strings|Pad", "Lead Vocal"),
        (_KIT, "Backing Vocals", "Room", "Acoustic Guitar", "Electric Guitar", "Flute|Violin"),
        (
            ("X......oX.......", "....x.......x...", _EIGHTHS),
            ("X.....o...x.....", "....x.......x..o", "xoooxoooxoooxooo"),
        ),
        ("X......xX.....5.", "X.....x.5.......", "X.......x...5.8."),
        ("X...x...X...x...", "X.o.x.o.X.o.x.o.", "X..o..x.X...x.o."),
    ),
    Style(
        "dance",
        (118, 132),
        0.8,
        ("Drums|Kick+Snare+Hi-Hat", "Synth Bass", "Pad", "Synth"),
        ("Lead Vocal|Lead Vocal+Backing Vocals", "Piano|Electric Piano", "Shaker", "Congas"),
        (
            ("X...X...X...X...", _BACKBEAT, "o.X.o.X.o.X.o.Xo"),
            ("X...X...X...X...", "....X.......X..o", "ooXoooXoooXoooXo"),
        ),
        ("..X-..X-..X-..8-", "X-xxX-xxX-xxX-8x", "X.-x.-x.-.x-8-5-"),
        ("X.-x.-x.-.x.-x.-", "..X-..X-..X-.x.-", "X..x..x...x..x.."),
        electronic=True,
    ),
    Style(
        "hip-hop",
        (78, 98),
        0.85,
        ("Drums|Kick+Snare+Hi-Hat", "Synth Bass|Bass", "Electric Piano|Piano", "Lead Vocal"),
        ("Backing Vocals", "Pad|Strings", "Synth|Flute", "Electric Guitar", "Shaker", "Horns"),
        (
            ("X......x..X.....", _BACKBEAT, "X.x.X.xoX.x.X.xo"),
            ("X..x....x.X....o", "....X.......X.o.", _SIXTEENTHS),
        ),
        ("X.....-x..X...5-", "X..x...-x.X....8"),
        ("X.....x.........", "X..x......x...o.", "X...x...X...x..."),
        swing=0.3,
        electronic=True,
    ),
)
