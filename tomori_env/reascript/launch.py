"""A worker's first file: `python launch.py PATH...`, given the parent's `sys.path`."""

import os
import sys
from types import ModuleType

if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]
    # The package without its `__init__`, which imports Gymnasium to register the environment.
    package = sys.modules["tomori_env"] = ModuleType("tomori_env")
    package.__path__ = [os.path.dirname(os.path.dirname(__file__))]  # noqa: PTH120

    from tomori_env.reascript.worker import serve

    serve()
