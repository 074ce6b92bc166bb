import csv
import math

import pytest

from tomori_env.project import PLUGINS, Fx, ProjectError
from tomori_env.project.effects.reaeq import bands, state_of
from tomori_env.project.rpp import Block


def new(name):
    return Fx.new(PLUGINS[name], "{0}")


def test_values_read_from_reaper_are_reproduced(shared):
    with (shared / "reaper/param_points.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 100
    for row in rows:
        fx, index = new(row["plugin"]), int(row["index"])
        parameter, key = fx.parameters[index], fx.key(index)
        assert parameter.name == row["name"]
        scale = parameter.scale
        raw = float(row["raw"]) if row["raw"] else scale.denormalized(float(row["normalized"]))
        if "default" in row["source"]:
            assert fx.raw[key] == pytest.approx(raw, abs=1e-4), row
            raw = fx.raw[key]
        fx = fx.with_raw(key, raw)
        shown, expected = scale.formatted(fx.raw[key]), row["display"]
        if "stored" in row["source"]:
            stored = parameter.stored(fx.raw[key])
            assert stored == pytest.approx(float(expected), rel=1e-6), row
        elif expected and shown != expected:
            half_digit = 0.5 * 10 ** -len(expected.partition(".")[2])
            assert fx.value(key) == pytest.approx(float(expected), abs=half_digit * 1.001), row


@pytest.mark.parametrize("name", PLUGINS)
@pytest.mark.parametrize("normalized", [0.01, 0.3, 0.5, 0.97])
def test_the_three_scales_invert_each_other(name, normalized):
    fx = new(name)
    for index, parameter in enumerate(fx.parameters[:-3]):
        scale, key = parameter.scale, fx.key(index)
        changed = fx.with_value(key, scale.physical(scale.denormalized(normalized)))
        assert scale.normalized(changed.raw[key]) == pytest.approx(normalized, abs=1e-6)
        assert changed.raw | {key: 0} == fx.raw | {key: 0}


@pytest.mark.parametrize("name", PLUGINS)
@pytest.mark.parametrize("raw", [1e300, -1e300, 1000, -5])
def test_values_far_out_of_range_are_kept_finite(name, raw):
    fx = new(name)
    for index, parameter in enumerate(fx.parameters):
        kept = fx.with_raw(fx.key(index), raw).raw[fx.key(index)]
        assert math.isfinite(kept)
        assert parameter.scale.formatted(kept)


def test_nan_is_refused():
    with pytest.raises(ProjectError, match="ReaComp's Ratio needs a finite number"):
        new("ReaComp").with_raw("Ratio", math.nan)


def test_band_names_follow_their_type():
    assert new("ReaEQ").with_raw("BANDTYPE3", 3).parameters[9].name == "Freq-Low Pass 4"


def test_a_state_with_too_many_bands_is_not_read():
    fx = new("ReaEQ")
    band = bands(fx.state)[:1]
    assert fx.with_state(state_of(band * 256)).plugin is fx.plugin
    assert fx.with_state(state_of(band * 257)).plugin is None


def test_an_unreadable_state_makes_the_plugin_unknown():
    fx = new("ReaEQ")
    damaged = fx.with_plugin_block(Block(fx.plugin_block.head, ("AAAA\n",), ">\n"))
    assert (damaged.plugin, damaged.name) == (None, "VST: ReaEQ (Cockos)")
