"""Each track's part, played on its instrument."""

from collections.abc import Callable

import numpy as np

from tomori_env.bench_cases.songs.synth import drums, dsp, instruments, voices
from tomori_env.bench_cases.songs.synth.dice import Dice
from tomori_env.bench_cases.songs.synth.dsp import Signal, bell
from tomori_env.bench_cases.songs.synth.instruments import Saws, String, amplifier, swirl
from tomori_env.bench_cases.songs.synth.parts import Player
from tomori_env.bench_cases.songs.synth.sampler import play

_EIGHTHS, _SIXTEENTHS = "X.x.x.x.X.x.x.x.", "XoxoXoxoXoxoXoxo"


def _shaker(player: Player, dice: Dice) -> Signal:
    return play(player.percussion(_SIXTEENTHS, "xoXoxoXoxoXoxoXo"), drums.shaker, dice, 0.1, 4)


def _tambourine(player: Player, dice: Dice) -> Signal:
    notes = player.percussion("o.o.X.o.o.o.X.o.", "xoooXoooxoooXooo", "....X.......X..o")
    return play(notes, drums.tambourine, dice, 0.4, 4)


def _congas(player: Player, dice: Dice) -> Signal:
    notes = player.percussion("o.o.X.o.o.o.x.x.", "o..Xo.x.o.oXo.xx")
    return play(notes, drums.conga, dice, 0.5, 3)


def _bass(player: Player, dice: Dice) -> Signal:
    string = String(dice.between(1, 2), dice.between(700, 1800), 450, 0.2, 1.3, 8e-5, knock=0.12)
    return play(player.bass(), string, dice, 0.03, 2)


def _upright_bass(player: Player, dice: Dice) -> Signal:
    string = String(0.8, dice.between(450, 800), 250, 0.27, 1.2, knock=0.4)
    return dsp.equalise(play(player.bass(), string, dice, 0.06, 2)[0], bell(100, 5, 2))[None]


def _synth_bass(player: Player, dice: Dice) -> Signal:
    synth = Saws(dice.between(140, 380), 1, 0, 5, dice.between(0.8, 2), decay_s=0.9, sub=-0.6)
    return play(player.bass(), synth, dice, 0.02)


def _acoustic_guitar(player: Player, dice: Dice) -> Signal:
    string = String(1.7, dice.between(7000, 11_000), 2600, 0.15, dice.between(0.6, 0.8), knock=0.12)
    audio = play(player.chords(42, 6, strum_s=dice.between(0.004, 0.008)), string, dice, 0.07, 2)
    body = bell(dice.between(95, 115), 6, 3), bell(dice.between(185, 230), 6, 3), bell(800, -2, 1)
    return dsp.equalise(audio[0], *body)[None]


def _mandolin(player: Player, dice: Dice) -> Signal:
    notes = player.arpeggio(62, dice.pick((_EIGHTHS, "X.xoX.xoX.xoX.xo")), 2)
    return play(notes, String(0.6, 6000, 2500, 0.13, 0.8, knock=0.12), dice, 0.06, 2)


def _electric_guitar(player: Player, dice: Dice) -> Signal:
    picks = dice.chance(0.4) and player.plan.style.name != "funk"
    notes = player.arpeggio(52, _EIGHTHS, 2.5) if picks else player.chords(55, 4, strum_s=0.004)
    audio = play(notes, String(2, 3500, 2200, 0.14, 0.85), dice, 0.04, 2)
    return amplifier(audio, dice.between(0.08, 0.25), dice)


def _rhythm_guitar(player: Player, dice: Dice) -> Signal:
    audio = play(player.power_chords(), String(2.2, 2500, 1400, 0.12, 0.8), dice, 0.05, 2)
    return amplifier(audio, dice.between(1.5, 5), dice)


def _lead_guitar(player: Player, dice: Dice) -> Signal:
    notes = player.tune(67, "lead guitar", resting="break")
    audio = play(notes, String(2.2, 2500, 2000, 0.16), dice, 0.04, 2)
    return amplifier(audio, dice.between(0.3, 1.6), dice)


def _piano(player: Player, dice: Dice) -> Signal:
    string = String(3, dice.between(2600, 4500), 1200, 0.12, 0.8, 2.5e-4, 0.04, channels=2)
    return play(player.chords(55, 4, strum_s=0.001, root_below=True), string, dice, 0.14)


def _electric_piano(player: Player, dice: Dice) -> Signal:
    notes = player.chords(55, 4, strum_s=0.002, root_below=True)
    return swirl(play(notes, instruments.electric_piano, dice, 0.06), dice.between(2.5, 5), 0.3)


def _organ(player: Player, dice: Dice) -> Signal:
    audio = play(player.held_chords(57, 4), instruments.organ, dice, 0.03)
    return swirl(audio, dice.between(5.5, 6.8), 0.3)


def _pad(player: Player, dice: Dice) -> Signal:
    synth = Saws(dice.between(900, 3000), 3, 0.007, attack_s=dice.between(0.1, 0.4), channels=2)
    return play(player.held_chords(52, 4), synth, dice, 0.7)


def _synth(player: Player, dice: Dice) -> Signal:
    synth = Saws(dice.between(700, 2000), 2, 0.005, 5, dice.between(1, 3), decay_s=0.18)
    return play(player.arpeggio(60, dice.pick((_SIXTEENTHS, _EIGHTHS)), 0.8), synth, dice, 0.12, 2)


def _strings(player: Player, dice: Dice) -> Signal:
    section = Saws(dice.between(3000, 5000), 3, 0.005, attack_s=0.2, vibrato=0.004, channels=2)
    return play(player.held_chords(53, 5), section, dice, 0.45)


def _horns(player: Player, dice: Dice) -> Signal:
    notes = [note for above in (0, -2) for note in player.tune(65, "horns", above=above)]
    horn = Saws(dice.between(1500, 2400), 2, 0.003, 1, 1.3, 0.025, 0.9, vibrato=0.002)
    return play([note._replace(seconds=note.seconds * 0.7) for note in notes], horn, dice, 0.06, 2)


def _violin(player: Player, dice: Dice) -> Signal:
    return voices.violin(player.tune(71, "violin"), dice)


def _flute(player: Player, dice: Dice) -> Signal:
    return voices.flute(player.tune(77, "flute", resting="break"), dice)


def _singer(player: Player) -> tuple[int, float]:
    """The middle of the lead singer's range, and how far the formants lie above a man's."""
    return Dice(player.plan.seed, "singer").pick(((54, 1.0), (57, 1.04), (63, 1.14), (66, 1.18)))


def _lead_vocal(player: Player, dice: Dice) -> Signal:
    centre, size = _singer(player)
    return voices.sing(player.tune(centre, "words"), size, dice)


def _backing_vocals(player: Player, dice: Dice) -> Signal:
    """Two singers, a third above and a fourth below, who join for the end of the first verse."""
    centre, size = _singer(player)
    singers = []
    for above in (2, -3):
        notes = player.tune(centre, "words", above=above, resting="break")
        singers.append(
            voices.sing([n for n in notes if n.start_s > 16], size + above / 50, dice)[0]
        )
    return np.array([singers[0] + 0.4 * singers[1], singers[1] + 0.4 * singers[0]])


PERFORMERS: dict[str, Callable[[Player, Dice], Signal]] = {
    "Shaker": _shaker,
    "Tambourine": _tambourine,
    "Congas": _congas,
    "Bass": _bass,
    "Upright Bass": _upright_bass,
    "Synth Bass": _synth_bass,
    "Acoustic Guitar": _acoustic_guitar,
    "Mandolin": _mandolin,
    "Electric Guitar": _electric_guitar,
    "Rhythm Guitar": _rhythm_guitar,
    "Lead Guitar": _lead_guitar,
    "Piano": _piano,
    "Electric Piano": _electric_piano,
    "Organ": _organ,
    "Pad": _pad,
    "Synth": _synth,
    "Strings": _strings,
    "Violin": _violin,
    "Flute": _flute,
    "Horns": _horns,
    "Lead Vocal": _lead_vocal,
    "Backing Vocals": _backing_vocals,
}
