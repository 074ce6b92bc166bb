"""A small process that starts the bridge, and clears up when its parent closes or dies.

The parent holds this process's standard input open, so its end is noticed however it comes.
Run as `keeper.py FOLDER SCRIPT` to attach, or as `keeper.py FOLDER SCRIPT COMMAND...` to launch.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

_LAST_WORDS_S = 3


def launch(folder: str, command: list[str]) -> None:
    """Run REAPER until it or the parent ends."""
    reaper = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    orphaned = threading.Thread(target=_wait_for_parent, daemon=True)
    orphaned.start()
    while orphaned.is_alive() and reaper.poll() is None:
        orphaned.join(0.05)
    _kill(reaper)
    if orphaned.is_alive():
        sys.exit(f"REAPER ended with status {reaper.returncode}.")
    shutil.rmtree(folder, ignore_errors=True)


def _kill(reaper: subprocess.Popen[bytes]) -> None:
    """End REAPER and all that came with it. Xvfb gets a moment to remove its lock."""
    if sys.platform == "win32":
        if reaper.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(reaper.pid)], check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            for number in (signal.SIGTERM, signal.SIGKILL):
                os.killpg(reaper.pid, number)
                time.sleep(0.1)
    reaper.wait()


def attach(folder: str, script: str) -> None:
    """Run the bridge in the user's REAPER, as an action that lasts as long as the parent."""
    attached, orphaned = threading.Event(), threading.Event()

    def watch() -> None:
        _wait_for_parent()
        shutil.rmtree(folder, ignore_errors=True)  # The bridge ends when its folder goes.
        orphaned.set()
        time.sleep(_LAST_WORDS_S if attached.is_set() else 0)
        os._exit(0)  # reapy waits for a busy REAPER without limit.

    threading.Thread(target=watch, daemon=True).start()
    import reapy  # Importing it connects.

    if not reapy.dist_api_is_enabled():
        sys.exit("python-reapy found no REAPER to talk to.")
    action = reapy.add_reascript(script)
    attached.set()
    reapy.perform_action(action)
    orphaned.wait()
    reapy.remove_reascript(script)


def _wait_for_parent() -> None:
    os.read(0, 1)


if __name__ == "__main__":
    folder, script, *command = sys.argv[1:]
    if command:
        launch(folder, command)
    else:
        attach(folder, script)
