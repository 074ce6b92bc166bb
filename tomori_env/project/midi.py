"""The events of a MIDI source, which the engine reads but never plays."""

from tomori_env.project.rpp import Block, tokens
from tomori_env.project.view import integer

TICKS_PER_QN = 960


def ticks_per_qn(source: Block | None) -> int:
    """The resolution of a MIDI source."""
    ticks = int(sum(source.numbers("HASDATA")[1:2])) if source else 0
    return ticks if ticks > 0 else TICKS_PER_QN


def midi_events(source: Block | None) -> list[tuple[int, str, bytes]]:
    """Each event's tick, its kind (`e` if selected, with `m` if muted), and its message."""
    events, tick = [], 0
    for child in source.children if source else ():
        kind, ticks, *data = *tokens(child if isinstance(child, str) else child.head), "", ""
        if kind.lower() in ("e", "em", "<x", "<xm"):
            tick += integer(ticks)
            events.append(
                (tick, kind, b"" if kind[0] == "<" else bytes.fromhex(" ".join(data[:3])))
            )
    return events
