"""What declares a plug-in: its parameters, and where its saved state keeps each of them."""

from __future__ import annotations

import base64
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tomori_env.project.effects.scales import Scale
from tomori_env.project.rpp import Block, key_of, line, number, quote, tokens

MAX_PARTS = 256
"""With more bands or taps than this, a plug-in's state is not read."""


@dataclass(frozen=True)
class Parameter:
    """One control of a plug-in."""

    name: str
    scale: Scale
    default: float
    """The raw value in a new instance."""
    doc: str
    offset: int = 0
    """Where the plug-in's state keeps it."""
    format: str = "<f"
    stored: Callable[[float], float] = float
    """From the raw value to the number in the state."""
    loaded: Callable[[float], float] = float
    """The inverse of `stored`."""

    def read(self, state: bytes) -> float:
        return self.loaded(struct.unpack_from(self.format, state, self.offset)[0])

    def write(self, state: bytes, raw: float) -> bytes:
        packed = struct.pack(self.format, self.stored(raw))
        return state[: self.offset] + packed + state[self.offset + len(packed) :]


class Container(Protocol):
    """How a kind of plug-in appears in a project file."""

    @property
    def prefix(self) -> str:
        """What stands before the name in `TrackFX_GetFXName`."""

    @property
    def chunked(self) -> bool:
        """Whether the state has a structure of its own, rather than one number per parameter."""

    def matches(self, block: Block) -> bool: ...
    def new(self, title: str) -> Block: ...
    def read(self, block: Block) -> bytes: ...
    def write(self, block: Block, state: bytes) -> Block: ...


@dataclass(frozen=True, eq=False)
class Plugin:
    """A plug-in that the engine models."""

    name: str
    doc: str
    container: Container
    default_state: bytes
    layout: Callable[[bytes], Sequence[Parameter]]
    """The parameters of an instance with this state, in REAPER's order, without the host's."""
    options: Callable[[bytes], Sequence[Parameter]] = lambda state: ()
    """The settings that scripts reach by `TrackFX_SetNamedConfigParm`."""

    @property
    def title(self) -> str:
        """The name that `TrackFX_GetFXName` gives."""
        maker = " (Cockos)" if isinstance(self.container, Vst) else ""
        return f"{self.container.prefix}: {self.name}{maker}"


@dataclass(frozen=True)
class Vst:
    """A Cockos VST, whose block holds a header, the state and a tail, in base64."""

    file: str
    code: bytes
    """The four letters of the VST id."""
    inputs: int = 2
    chunked: bool = False
    prefix: str = "VST"

    def matches(self, block: Block) -> bool:
        ids = [argument.partition("<")[0] for argument in block.arguments[4:5]]
        return block.name == "VST" and ids == [str(int.from_bytes(self.code))]

    def new(self, title: str) -> Block:
        vst_id = int.from_bytes(self.code)
        long_id = (b"VST" + self.code + self.file.encode()).ljust(16, b"\0")[:16].hex().upper()
        magic = 0xFEED5EEE if self.chunked else 0xFEED5EEF
        header = struct.pack("<2I", vst_id, magic) + _pins(self.inputs) + _pins(2)
        header += struct.pack("<3I", 0, self.chunked, 0x100000)
        head = line("VST", title, f"{self.file}.dll", 0, "", f"{vst_id}<{long_id}>", "")
        return Block.new(head, _encode(header, b"\0\0\x10\0\0\0"))

    def read(self, block: Block) -> bytes:
        return vst_parts(block)[1]

    def write(self, block: Block, state: bytes) -> Block:
        header, _, tail = vst_parts(block)
        header = header[:-12] + struct.pack("<I", len(state)) + header[-8:]
        return with_vst_parts(block, header, state, tail)


def vst_parts(block: Block) -> tuple[bytes, bytes, bytes]:
    """A VST block's header (id, pin masks and sizes), state and tail."""
    if vst_parts not in block.memo:
        block.memo[vst_parts] = _decode(block)
    parts: tuple[bytes, bytes, bytes] = block.memo[vst_parts]
    return parts


def _decode(block: Block) -> tuple[bytes, bytes, bytes]:
    data = b"".join([base64.b64decode(text) for text in block.children if isinstance(text, str)])
    end = 8
    for _ in ("inputs", "outputs"):
        end += 4 + 8 * struct.unpack_from("<I", data, end)[0]
    (size,) = struct.unpack_from("<I", data, end)
    start = end + 12
    if start + size > len(data):
        raise ValueError("the plug-in's state is cut short")
    return data[:start], data[start : start + size], data[start + size :]


def with_vst_parts(block: Block, *parts: bytes) -> Block:
    """The inverse of `vst_parts`."""
    edited = block.with_children(_encode(*parts))
    edited.memo[vst_parts] = parts
    return edited


def _pins(count: int) -> bytes:
    return struct.pack(f"<I{count}Q", count, *(1 << pin for pin in range(count)))


def _encode(*parts: bytes) -> list[str]:
    texts = (base64.b64encode(part).decode() for part in parts)
    return [text[at : at + 128] for text in texts for at in range(0, len(text), 128)]


@dataclass(frozen=True)
class Js:
    """A JS effect, whose block holds one line of 64 sliders. Its state is those, as doubles."""

    path: str
    sliders: int
    chunked: bool = False
    prefix: str = "JS"

    def matches(self, block: Block) -> bool:
        paths = [path.replace("\\", "/").lower() for path in block.arguments[:1]]
        return block.name == "JS" and paths == [self.path]

    def new(self, title: str) -> Block:
        return Block.new(line("JS", self.path, ""), [" ".join("-" * 64)])

    def read(self, block: Block) -> bytes:
        return struct.pack(f"<{self.sliders}d", *map(number, _sliders(block)[: self.sliders]))

    def write(self, block: Block, state: bytes) -> Block:
        values = struct.unpack(f"<{self.sliders}d", state)
        fields = [*map(quote, values), *_sliders(block)[self.sliders :]]
        return block.spliced(0, 1, [" ".join(fields)])


def _sliders(block: Block) -> list[str]:
    first = next(iter(block.children), "")
    return tokens(first) if isinstance(first, str) else [key_of(first)]


def float32(value: float) -> float:
    """A value as it comes out of REAPER's 32-bit parameter interface."""
    limit = 3.4e38
    bounded = math.copysign(limit, value) if abs(value) > limit else value
    return float(struct.unpack("f", struct.pack("f", bounded))[0])
