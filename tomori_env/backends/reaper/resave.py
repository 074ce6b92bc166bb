"""Telling a script's edits from what REAPER changes merely by loading and saving a project.

REAPER adds lines, rounds numbers, respells paths and rewrites plug-in state. The project is
therefore saved before the script as well as after it, and whatever is the same in both copies is
given back its original text.
"""

from tomori_env.project.rpp import Block, Node, key_of, tokens

_GUID_KEYS = ("TRACKID", "IGUID", "EGUID")


def with_edits(original: Block, loaded: Block, saved: Block) -> Block:
    """`original`, which REAPER spelled as `loaded`, with the edits that made that into `saved`."""
    if loaded.children == saved.children:  # The first line holds the time of saving.
        return original
    return _merged(original, loaded, saved)


def _merged(original: Block, loaded: Block, saved: Block) -> Block:
    groups = {
        key: _group(_all(original, key), _all(loaded, key), _all(saved, key))
        for key in saved.positions
    }
    same_layout = loaded.positions == saved.positions and all(
        len(group) == len(_all(original, key)) for key, group in groups.items()
    )
    queues = {key: iter(group) for key, group in groups.items()}
    children = []
    # Where nothing came or went, the original's order holds, and lines that REAPER drops can stay.
    for child in (original if same_layout else saved).children:
        queue = queues.get(key_of(child), iter([child]))
        if (node := next(queue, None)) is not None:
            children.append(node)
    return original.with_children(children)


def _all(block: Block, key: str) -> list[Node]:
    return [block.children[at] for at in block.positions.get(key, ())]


def _group(original: list[Node], loaded: list[Node], saved: list[Node]) -> list[Node]:
    """What takes the place of `saved`, which are the children that share one key."""
    if loaded == saved and not original:
        return []
    if loaded == saved and len(original) == len(saved):
        return original
    sources = _sources(original, loaded)
    earlier = {_guid(node): node for node in sources if _guid(node)}
    merged: list[Node] = []
    for node in saved:
        twin = loaded[0] if len(loaded) == len(saved) == 1 else earlier.get(_guid(node))
        source = sources.get(twin or "")
        if isinstance(node, str):
            merged.append(node.strip())
        elif node in sources:
            merged.append(sources[node])
        elif isinstance(twin, Block) and isinstance(source, Block) and _has_parts(node, twin):
            merged.append(_merged(source, twin, node))
        else:
            merged.append(node)
    return merged


def _sources(original: list[Node], loaded: list[Node]) -> dict[Node, Node]:
    """The original of each loaded node. REAPER sorts items, so GUIDs count before places."""
    by_guid = {_guid(node): node for node in original}
    if "" not in by_guid and len(by_guid) == len(original):
        return {node: by_guid[_guid(node)] for node in loaded if _guid(node) in by_guid}
    unsorted = len(original) > 1 and key_of(original[0]) == "<ITEM"
    if unsorted or len(original) != len(loaded):
        return {}
    return dict(zip(loaded, original, strict=True))


def _guid(node: Node) -> str:
    lines = (
        [text for key in _GUID_KEYS for text in node.lines(key)] if isinstance(node, Block) else []
    )
    return "".join(tokens(lines[0])[1:2]) if lines else ""


def _has_parts(block: Block, twin: Block) -> bool:
    """Whether a block's lines are separate settings of one thing, unlike a plug-in's state."""
    chain = block.name in ("FXCHAIN", "MASTERFXLIST")
    return block.head == twin.head and (
        chain or block.name in ("TRACK", "ITEM") or bool(_guid(block))
    )
