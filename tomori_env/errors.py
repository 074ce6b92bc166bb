"""The errors that tomori-env raises on purpose."""

import importlib
from types import ModuleType


class TomoriError(Exception):
    """Bad input or a missing requirement. The message names the cause and is fit to show as is."""


class InfrastructureError(TomoriError):
    """A failure that is no fault of the policy, and so must never be scored."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an optional extra provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TomoriError(
            f'This needs {module}. In a clone of tomori-env, run: pip install ".[{extra}]"'
        ) from error
