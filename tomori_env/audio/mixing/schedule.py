"""Computing a graph's result: only what is neither cached nor unheard, in an order that frees."""

from collections import Counter
from collections.abc import Iterable

from tomori_env.audio.media import Audio
from tomori_env.audio.mixing import kernels
from tomori_env.audio.mixing.graph import Graph, Plane, Signal, weights
from tomori_env.audio.mixing.memory import BUFFERS, Cache
from tomori_env.audio.tap import RenderError

MAX_BYTES = 8 * 2**30
"""Of buffers held at once."""
MAX_WORK = 2**39
"""Samples that pass through kernels: about 19,000 passes over ten minutes of audio."""


class Schedule:
    """The nodes that a signal depends on, each after its inputs."""

    def __init__(self, graph: Graph, signal: Signal) -> None:
        self.graph = graph
        self.planes, self.gains = weights(signal)
        self.order = _upstream(graph, self.planes)

    @property
    def causes(self) -> list[str]:
        """What reaches the signal and cannot be rendered."""
        heard = set(self.order) if self.graph.causes else set()
        return [cause for key, cause in self.graph.causes.items() if key in heard]

    @property
    def look_ahead(self) -> int:
        """How many frames past its end the signal depends on."""
        needed: dict[bytes, int] = {}
        for key in self.order:
            node = self.graph.nodes[key]
            needed[key] = node.look_ahead + max([0, *(needed[source] for source, _ in node.inputs)])
        return max(needed.values(), default=0)

    def run(self, frames: int, cache: Cache) -> Audio:
        """The signal's first `frames` frames."""
        self._check_size()
        try:
            results = self._results(cache)
            out = BUFFERS.take(len(self.gains), frames, is_handed_out=True)
            kernels.mix(out, *(results[key][row] for key, row in self.planes), self.gains)
            results.clear()
        finally:
            BUFFERS.trim()
        return out

    def _results(self, cache: Cache) -> dict[bytes, Audio]:
        nodes, finals = self.graph.nodes, {key for key, _ in self.planes}
        results: dict[bytes, Audio] = {}
        readers = Counter(finals)
        for key in filter(readers.get, reversed(self.order)):
            if nodes[key].keep and (cached := cache.get(key)) is not None:
                results[key] = cached
            else:
                readers.update(source for source, _ in nodes[key].inputs)
        missing = [key for key in self.order if readers[key] and key not in results]
        kept = {key for key in missing if nodes[key].keep}
        new_bytes = 4 * self.graph.frames * sum(nodes[key].outputs for key in kept)
        if new_bytes > cache.capacity // 3:  # It would push its own ends out, and they save most.
            kept = {key for key in kept if key in finals or nodes[key].kernel is kernels.mix}
        for key in missing:
            results[key] = self._compute(key, results)
            if key in kept:
                cache.put(key, results[key], new_bytes)
            for source, _ in nodes[key].inputs:
                readers[source] -= 1
                if not readers[source]:
                    del results[source]
        return results

    def _compute(self, key: bytes, results: dict[bytes, Audio]) -> Audio:
        node = self.graph.nodes[key]
        if not node.outputs:
            view: Audio = node.kernel(*node.arguments)
            return view
        out = BUFFERS.take(node.outputs, self.graph.frames)
        node.kernel(out, *(results[source][row] for source, row in node.inputs), *node.arguments)
        out.flags.writeable = False
        return out

    def _check_size(self) -> None:
        """As if nothing were cached, so that whether a project renders depends on it alone."""
        nodes = self.graph.nodes
        last_reader = {source: key for key in self.order for source, _ in nodes[key].inputs}
        for key, _ in self.planes:
            last_reader.pop(key, None)
        held = most = len(self.gains)
        for key in self.order:
            held += nodes[key].outputs
            most = max(most, held)
            done = {source for source, _ in nodes[key].inputs if last_reader.get(source) == key}
            held -= sum(nodes[source].outputs for source in done)
        if 4 * most * self.graph.frames > MAX_BYTES:
            raise RenderError(
                f"This render needs more than the limit of {MAX_BYTES // 2**30} GB of memory. "
                "Render a shorter range."
            )
        if sum(nodes[key].passes for key in self.order) * self.graph.frames > MAX_WORK:
            raise RenderError(
                f"This render processes more than the limit of {MAX_WORK:,} samples. "
                "Render a shorter range."
            )


def _upstream(graph: Graph, planes: Iterable[Plane]) -> list[bytes]:
    """Depth first, so that one track's buffers are done with before the next one's are made."""
    order: list[bytes] = []
    seen = set()
    stack = [(key, False) for key, _ in planes][::-1]
    while stack:
        key, inputs_done = stack.pop()
        if inputs_done:
            order.append(key)
        elif key not in seen:
            seen.add(key)
            stack.append((key, True))
            stack += [(source, False) for source, _ in reversed(graph.nodes[key].inputs)]
    return order
