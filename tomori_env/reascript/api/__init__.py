"""The ReaScript API, a module for each family. Importing this package declares all of it."""

import importlib
import pkgutil

from tomori_env.reascript.limits import nearest
from tomori_env.reascript.registry import ACTIONS, FUNCTIONS

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

from tomori_env.reascript.api.program import IN_LUA  # noqa: E402

__all__ = ["ACTIONS", "FUNCTIONS", "IN_LUA", "lacking"]

_EXTENSIONS = ("BR_", "CF_", "FNG_", "ImGui_", "JS_", "NF_", "SNM_", "SN_", "ULT_")


def lacking(name: str) -> str:
    """What to tell a script that has called a function that does not exist."""
    why = ": extensions such as SWS are not installed" if name.startswith(_EXTENSIONS) else ""
    match = nearest(name, [*FUNCTIONS, *IN_LUA])
    return f"There is no reaper.{name[:80]} here{why}. The nearest is reaper.{match}"
