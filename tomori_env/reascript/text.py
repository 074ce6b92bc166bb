"""Lua strings are bytes. Projects keep every byte; what people and models read is valid Unicode."""


def decoded(data: bytes) -> str:
    """A Lua string as project text."""
    return data.decode("utf-8", "surrogateescape")


def encoded(text: str) -> bytes:
    """The inverse of `decoded`. Half of a surrogate pair, which JSON can hold, becomes `?`."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def readable(data: bytes) -> str:
    """A Lua string as valid Unicode."""
    return data.decode("utf-8", "replace")
