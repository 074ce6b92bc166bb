"""Kernels that follow a signal's level, and turn that level into a gain."""

import math

import numpy as np

from tomori_env.audio.lanes import (
    LANES,
    Floats,
    Lanes,
    larger,
    load,
    smaller,
    split_exponent,
    spread,
    sqrt,
    store,
    total,
)
from tomori_env.audio.media import Audio
from tomori_env.audio.mixing.kernels import BLOCK, SILENT, Doubles, compiled, row_at

_AUTO_RELEASE_S_PER_DB = 0.00797


@compiled
def level(out: Audio, left: Floats, right: Floats, window: int) -> None:
    """The louder channel's RMS over the last `window` frames, or its peak if that is 1 or less."""
    levels, zero = out[0], spread(0.0)
    if window <= 1:
        for at in range(0, len(levels), LANES):
            first, second = load(left, at), load(right, at)
            store(levels, at, larger(larger(first, zero - first), larger(second, zero - second)))
        return
    is_mono = left.ctypes.data == right.ctypes.data
    changes, left_means = np.empty(BLOCK), np.empty(BLOCK, np.float32)
    right_means = left_means if is_mono else np.empty(BLOCK, np.float32)
    left_mean = right_mean = 0.0
    for start in range(0, len(levels), BLOCK):
        left_mean = _mean_squares(left, start, window, left_mean, changes, left_means)
        if not is_mono:
            right_mean = _mean_squares(right, start, window, right_mean, changes, right_means)
        for at in range(0, BLOCK, LANES):
            louder = larger(load(left_means, at), load(right_means, at))
            store(levels, start + at, sqrt(larger(louder, zero)))


@compiled
def _mean_squares(
    source: Floats, start: int, window: int, mean: float, changes: Doubles, means: Floats
) -> float:
    entering, leaving = source[start:], source[max(start - window, 0) :]
    waiting = min(max(window - start, 0), BLOCK)
    for at in range(waiting):
        changes[at] = np.float64(entering[at]) ** 2
    entering, later = entering[waiting:], changes[waiting:]
    for at in range(BLOCK - waiting):
        later[at] = np.float64(entering[at]) ** 2 - np.float64(leaving[at]) ** 2
    share = 1 / window
    for at in range(0, BLOCK, 2):  # In pairs, which halves the chain of additions.
        means[at] = mean + changes[at] * share
        mean += (changes[at] + changes[at + 1]) * share
        means[at + 1] = mean
    return 0.0 if mean < SILENT * SILENT else mean


@compiled
def compressor(
    out: Audio,
    levels: Floats,
    settings: Doubles,
    early: int,
    lifts: bool,
    is_legacy_knee: bool,
    auto_rate: int,
) -> None:
    """ReaComp's gain, `early` frames ahead. `auto_rate` is the sample rate, with auto release."""
    gains, envelope = out[0], 0.0
    step = LANES if auto_rate else BLOCK
    held = np.empty(step, np.float32)
    for start in range(0, len(gains), step):
        row = row_at(settings, start)
        threshold, slope, knee, attack, release = row[0], row[1], row[2], row[3], row[4]
        if auto_rate:
            base = total(_base(spread(envelope / threshold), knee, is_legacy_knee)) / LANES
            reduction_db = 20 * slope * math.log10(base)
            release = max(release, _AUTO_RELEASE_S_PER_DB * auto_rate * reduction_db)
        for at in range(0, step, LANES):
            store(held, at, load(levels, start + at))
        if early:
            for at in range(max(early - start, 0), step):
                held[at] = max(held[at], levels[start + at - early])
        keeps = math.exp(-1 / attack), math.exp(-1 / release)
        envelope = _follow(held, envelope, keeps[0], keeps[1], threshold * knee * lifts)
        for at in range(0, step, LANES):
            overs = load(held, at) * spread(1 / threshold)
            store(gains, start + at, _power(_base(overs, knee, is_legacy_knee), spread(-slope)))
    _advance(gains, early)


@compiled
def _base(overs: Lanes, knee: float, is_legacy: bool) -> Lanes:
    """The reduction at an infinite ratio. Levels are relative to the threshold, as `knee` is."""
    one = spread(1.0)
    if is_legacy and knee < 1:
        share = (overs - spread(knee)) * spread(1 / (1 / knee - knee))
        soft = one / _power(
            spread(1 / knee), spread(0.0) - smaller(larger(share, spread(0.0)), one)
        )
    else:
        soft = (one + overs) * spread(1 / (1 + knee))
    return larger(larger(overs, soft), one)


@compiled
def _follow(levels: Floats, envelope: float, attack: float, release: float, lift: float) -> float:
    """Smooth in place. Runs are loops, since a predicted branch is quicker than a selection."""
    at, end, one = np.uintp(0), np.uintp(len(levels)), np.uintp(1)
    while at < end:
        if envelope <= lift:  # Below it there is no reduction, and every attack starts from it.
            while at < end and levels[at] <= lift:
                at += one
            envelope = lift
        while at < end and levels[at] > envelope:
            envelope = attack * envelope + (1 - attack) * levels[at]
            levels[at] = envelope
            at += one
        while at < end and not levels[at] > envelope:
            envelope = release * envelope + (1 - release) * levels[at]
            levels[at] = envelope
            at += one
            if envelope <= lift:
                break
    return 0.0 if envelope < SILENT else envelope


@compiled
def _power(base: Lanes, exponent: Lanes) -> Lanes:
    """To within 3e-7, for a base of at least 1 and an exponent of at most 0."""
    one = spread(1.0)
    mantissa, octaves = split_exponent(base)
    t = (mantissa - one) / (mantissa + one)
    series = spread(2 / 13)
    for odd in range(11, 0, -2):
        series = series * (t * t) + spread(2 / odd)
    logarithm = octaves * spread(math.log(2)) + series * t
    # exp(x) - 1 for a 32nd of x, then doubled five times.
    x = larger(logarithm * exponent * spread(1 / 32), spread(-0.7))
    series = spread(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0):
        series = series * x + spread(coefficient)
    less_one = series * x
    for _ in range(5):
        less_one = less_one * (less_one + spread(2.0))
    return less_one + one


@compiled
def gate(out: Audio, levels: Floats, settings: Doubles, early: int) -> None:
    """ReaGate's gain, `early` frames ahead."""
    gain, low_for = 0.0, 2**62
    for start in range(0, len(levels), BLOCK):
        row = row_at(settings, start)
        threshold, bend = row[0], row[0] * (row[1] - 1)
        rise, fall, wait = 1 / max(row[2], 1.0), 1 / max(row[3], 1.0), max(int(row[4]), 1)
        heard, gains = levels[start:], out[0, start:]
        at = np.uintp(0)
        while at < BLOCK:
            # While the gate rests, open or shut, no frame has to wait for the one before.
            resting, opening = gain, threshold + bend * gain
            while at < BLOCK and (resting == 0 or resting == 1):
                low_next = 0 if heard[at] >= opening else low_for + 1
                if (low_next < wait) != (resting == 1):
                    break
                low_for, gains[at] = low_next, resting
                at += np.uintp(1)
            while at < BLOCK:
                low_for = 0 if heard[at] >= threshold + bend * gain else low_for + 1
                gain += rise if low_for < wait else -fall
                gains[at] = min(max(gain, 0.0), 1.0)
                at += np.uintp(1)
                if not 0 < gain < 1:
                    gain = min(max(gain, 0.0), 1.0)
                    break
    _advance(out[0], early)


@compiled
def limiter(out: Audio, peaks: Floats, settings: Doubles, early: int, late: int) -> None:
    """A gain that brings each peak to the threshold, down over `early` frames and up over `late`.

    A slow stage follows it down at four times the release rate, and back up at that rate. The
    lower of the two applies.
    """
    _ramp_down(out[0], peaks, settings, early)
    fast, slow, climb = 1.0, 1.0, 0.0
    for start in range(0, len(peaks), BLOCK):
        recovery, gains = row_at(settings, start)[1], out[0, start : start + BLOCK]
        if fast == 1 and slow == 1 and gains.min() == 1:
            continue
        charge = recovery**-4
        for at in range(BLOCK):
            if gains[at] < fast:
                climb = (1 - gains[at]) / late
            fast = min(fast + climb, gains[at])
            slow = max(fast, slow * charge) if fast < slow else min(slow * recovery, fast)
            gains[at] = min(fast, slow)


@compiled
def _ramp_down(out: Floats, peaks: Floats, settings: Doubles, frames: int) -> None:
    """Backwards in time, a gain rises in a straight line from what each peak needs."""
    gain, slope = 1.0, 0.0
    for start in range(len(peaks) - BLOCK, -1, -BLOCK):
        threshold, gains = spread(row_at(settings, start)[0]), out[start:]
        for at in range(0, BLOCK, LANES):
            store(gains, at, smaller(threshold / load(peaks, start + at), spread(1.0)))
        at = BLOCK - 1
        while at >= 0:
            while at >= 0 and gains[np.uintp(at)] >= min(gain + slope, 1.0):
                gain += slope
                gains[np.uintp(at)] = min(gain, 1.0)
                at -= 1
            if at >= 0:
                gain = gains[at]
                slope = (1 - gain) / frames
                at -= 1


@compiled
def _advance(samples: Floats, frames: int) -> None:
    if frames:
        later = samples[frames:]
        for at in range(len(later)):
            samples[at] = later[at]
