import numpy as np
import pytest

from tomori_env.bench_cases.building.excerpts import PAPER, choose_excerpts, heard_seconds
from tomori_env.errors import TomoriError


def activity(seconds, *spans):
    return np.array([[start <= s < end for s in range(seconds)] for start, end in spans])


def test_the_papers_excerpts_are_kept_where_every_track_plays_in_them():
    assert choose_excerpts(activity(200, (0, 200), (10, 32), (58, 190))) == PAPER


@pytest.mark.parametrize(
    "spans", [[(0, 300), (100, 110), (250, 262)], [(90, 200), (120, 130)], [(0, 25), (5, 20)]]
)
def test_excerpts_move_to_where_the_tracks_play(spans):
    playing = activity(300, *spans)
    excerpts = choose_excerpts(playing)
    assert heard_seconds(playing, excerpts).min() >= 6
    assert all(heard_seconds(playing, (excerpt,)).max() >= 6 for excerpt in excerpts)


@pytest.mark.parametrize("seconds", [10, 15, 16, 20, 29, 35, 74, 1800])
def test_excerpts_fit_any_song_and_can_be_scored(seconds):
    excerpts = choose_excerpts(activity(seconds, (0, seconds)))
    assert all(start >= 0 and start + 8.8 <= end <= seconds for start, end in excerpts)


def test_a_short_song_is_refused():
    with pytest.raises(TomoriError, match="at least 10 s"):
        choose_excerpts(activity(9, (0, 9)))
