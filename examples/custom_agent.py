"""An agent of your own: it moves the fader of the first track that a request names.

python examples/custom_agent.py
cd examples && tomori eval --agent custom_agent:FaderAgent --family gain_pan
"""

import re

import gymnasium as gym

from tomori_env.env.reading import read_project, read_request
from tomori_env.tools.actions import action


class FaderAgent:
    """One agent serves one episode. It sees only observations, and answers in text."""

    def __init__(self, usual_db: float = 3.0) -> None:
        self.usual_db = usual_db
        self.acted = False

    def act(self, observation: str) -> str:
        request, tracks = read_request(observation).lower(), read_project(observation).tracks
        named = [index for index, track in enumerate(tracks) if track.name.lower() in request]
        if self.acted or not named:
            return action("deliver")
        self.acted = True
        stated = re.search(r"([\d.]*\d) db", request)
        change_db = float(stated[1]) if stated else self.usual_db
        if re.search("down|lower|less|quieter|too loud", request):
            change_db = -change_db
        return f"""```lua
        local track = reaper.GetTrack(0, {named[0]})
        local gain = reaper.GetMediaTrackInfo_Value(track, "D_VOL")
        reaper.SetMediaTrackInfo_Value(track, "D_VOL", gain * 10^({change_db} / 20))
        ```"""


if __name__ == "__main__":
    env = gym.make("TomoriMix-v0", suite="bench", family="gain_pan", reward="project")
    rewards = []
    for seed in range(30):
        agent, (observation, info), ended = FaderAgent(), env.reset(seed=seed), False
        while not ended:
            observation, reward, terminated, truncated, info = env.step(agent.act(observation))
            ended = terminated or truncated
        rewards.append(reward)
    print(f"Mean reward: {sum(rewards) / len(rewards):.3f}")
