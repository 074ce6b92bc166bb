"""Keeping credentials out of what a run writes."""

import os
import re
from typing import Any

_OPTION = re.compile(
    r"(^|[_-])(key|token)$|(api_?key|(access|auth)token|secret|password|authorization)$",
    re.IGNORECASE,
)
_IN_URL = re.compile(r"(?<=//)[^/]*@|\?.*")
_VARIABLE = re.compile(r"(API_?KEY|_TOKEN|_SECRET)$")
_SHORTEST_KEY = 12  # Shorter ones are placeholders, such as "EMPTY", that text may hold by chance.


def redacted(value: Any, name: str = "") -> Any:
    """Options without those named like credentials, and without a URL's password and query."""
    if isinstance(value, dict):
        return {key: redacted(entry, key) for key, entry in value.items()}
    if isinstance(value, list):
        return [redacted(entry, name) for entry in value]
    if isinstance(value, str) and name.endswith("url"):
        return _IN_URL.sub("", value)
    return "[redacted]" if isinstance(value, str) and _OPTION.search(name) else value


def without_keys(text: str) -> str:
    """An agent of the user's own may quote a key from the environment, in an error or a message."""
    for name in filter(_VARIABLE.search, os.environ):
        if len(key := os.environ[name].strip()) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return text
