import gc
import itertools

from robustness.soak import soak


def objects_after(steps, count):
    observations = list(itertools.islice(steps, count))
    assert sum("project changed" in text for text in observations) > count / 10
    gc.collect()
    return len(gc.get_objects())


def test_random_and_malformed_steps_raise_nothing_and_keep_nothing():
    """The second soak repeats the first, so every cache is warm and what grows is a leak."""
    first, second = (objects_after(soak(500), 500) for _ in range(2))
    assert second - first < 500
