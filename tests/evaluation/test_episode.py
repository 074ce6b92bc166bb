import pytest

from tomori_env.agents.scripted import NoopAgent
from tomori_env.errors import InfrastructureError
from tomori_env.evaluation import run_episode
from tomori_env.evaluation.episode import Episode, Recovery
from tomori_env.project import Project
from tomori_env.session import Session
from tomori_env.tools.actions import action

pytestmark = pytest.mark.usefixtures("workplace")
ADD_TRACK = action("run_lua", code="reaper.InsertTrackAtIndex(0, true)")


class EditsAndListens:
    def act(self, observation):
        return f"[{ADD_TRACK}, {action('measure_audio', end_s=1)}, {action('deliver')}]"


def session_whose_audio_fails(times):
    failures = [InfrastructureError("The disk is away.")] * times

    def prepare_audio():
        if failures:
            raise failures.pop()

    return Session(Project.new([("Bass", "bass.wav", 2)]), prepare_audio=prepare_audio)


def test_an_action_that_failed_half_way_is_retried_without_repeating_its_edits():
    session = session_whose_audio_fails(2)
    episode = run_episode(session, session.start("Add a track."), EditsAndListens())
    assert (len(session.project.tracks), session.steps, session.tool_calls) == (2, 1, 3)
    assert (episode.ended, len(episode.failures), len(episode.observations)) == ("delivered", 2, 2)


def test_an_action_that_never_ran_still_stands_when_the_episode_goes_on():
    session, episode = session_whose_audio_fails(1), Episode()
    with pytest.raises(InfrastructureError, match="disk"):
        run_episode(
            session, session.start("Add."), EditsAndListens(), recovery=Recovery(0), episode=episode
        )
    session = session_whose_audio_fails(0)
    run_episode(session, session.start("Add."), NoopAgent(), episode=episode)
    assert len(session.project.tracks) - 1 == len(episode.actions) == len(episode.failures) == 1
