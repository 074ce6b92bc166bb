"""Agents as a user would write them. Tests copy this file into their working directory."""

import os
import random
import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.tools.actions import action

DELIVER = action("deliver")


def fader(db):
    track = "local t = reaper.GetTrack(0, 0)"
    gain = f"reaper.GetMediaTrackInfo_Value(t, 'D_VOL') * 10^({db}/20)"
    return action("run_lua", code=f"{track} reaper.SetMediaTrackInfo_Value(t, 'D_VOL', {gain})")


class Seeded:
    """Moves a fader by an amount that its seed decides."""

    def __init__(self, seed):
        self.actions = iter([fader(random.Random(seed).uniform(-6, 2)), DELIVER])

    def act(self, observation):
        return next(self.actions)


class Stalling(Seeded):
    """Waits at step 3 for as long as a file named `stall` is there, having said so beside it."""

    def act(self, observation):
        while "request 3" in observation and Path("stall").exists():
            Path("stalled").touch()
            time.sleep(0.01)
        return super().act(observation)


class Unlucky(Seeded):
    """Its server is down, after the first action, while a file named `outage` is there."""

    def __init__(self, seed):
        super().__init__(seed)
        self.seen = []

    def act(self, observation):
        if self.seen and "request 2" in self.seen[0] and Path("outage").exists():
            raise InfrastructureError(f"503 for {os.environ.get('MY_API_KEY')}")
        self.seen.append(observation)
        return super().act(observation)


class Regretful:
    """Wrecks the mix at its first try, and then fails on purpose in the hope of a second."""

    def act(self, observation):
        if "Request:" in observation and not Path("tried").exists():
            Path("tried").touch()
            return fader(20)
        if "Request:" in observation:
            return fader(-6)
        if Path("outage").exists():
            raise InfrastructureError("Let me start again.")
        if Path("crash").exists():
            raise RuntimeError("Let me start again.")
        return DELIVER


class Down:
    def act(self, observation):
        raise InfrastructureError("503")


class Talkative:
    """Makes the first step's edit, and then never delivers."""

    def __init__(self, pause_s=0):
        self.usage, self.pause_s = {"prompt_tokens": 0, "completion_tokens": 0}, pause_s

    def act(self, observation):
        time.sleep(self.pause_s)
        self.usage["prompt_tokens"] += 90
        self.usage["completion_tokens"] += 10
        return fader(-6) if "Request:" in observation else action("inspect_project")


class Muting:
    def act(self, observation):
        code = (
            "for i = 0, 1 do reaper.SetMediaTrackInfo_Value(reaper.GetTrack(0, i), 'B_MUTE', 1) end"
        )
        return f"[{action('run_lua', code=code)}, {DELIVER}]"


class Bouncing:
    """Has the first track play a render of the mix."""

    def act(self, observation):
        code = """
        local take = reaper.GetActiveTake(reaper.GetTrackMediaItem(reaper.GetTrack(0, 0), 0))
        reaper.SetMediaItemTake_Source(take, reaper.PCM_Source_CreateFromFile("render-0001.wav"))
        """
        return f"[{action('render')}, {action('run_lua', code=code)}, {DELIVER}]"


class Buggy:
    def act(self, observation):
        return 1 / 0


class Quitting:
    def act(self, observation):
        raise SystemExit(0)


class Wordless:
    def act(self, observation):
        return {"name": "deliver"}


class Curious:
    def __init__(self, **keywords):
        self.keywords = keywords

    def act(self, observation):
        return DELIVER


class Message(BaseModel):
    role: str
    content: str
    refusal: str | None = None


class Untidy:
    """Keeps a client library's objects, and numbers that JSON has no form for."""

    def act(self, observation):
        question = {"role": "user", "content": "\ud83d", "score": float("nan")}
        self.messages = [question, Message(role="assistant", content=DELIVER)]
        self.usage = {"prompt_tokens": np.int64(7), "cost": float("nan"), "model": "mine"}
        return DELIVER


class Filtered(Seeded):
    """Its provider refuses one request, for good."""

    def act(self, observation):
        if "IF0 request 1" in observation:
            raise TomoriError("400: content filter")
        return super().act(observation)
