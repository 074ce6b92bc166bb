"""Short ways to edit a project in tests."""

from tomori_env.project import PLUGINS, Envelope, Fx, Point
from tomori_env.project.effects import from_db


def fader(project, track, gain_db):
    return controls(project, track, gain=from_db(gain_db))


def controls(project, track, **fields):
    return project.with_track(track, project.track(track).replace(**fields))


def insert(project, track, name, settings=None):
    view = project.track(track)
    effects = [*view.effects, Fx.new(PLUGINS[name], f"{{{track}-{len(view.effects)}}}")]
    return adjust(project.with_track(track, view.with_effects(effects)), track, -1, settings or {})


def adjust(project, track, slot, settings):
    effects = list(project.track(track).effects)
    for key, value in settings.items():
        effects[slot] = effects[slot].with_value(key, value)
    return project.with_track(track, project.track(track).with_effects(effects))


def chain(project, track, slots):
    view = project.track(track)
    return project.with_track(track, view.with_effects(view.effects[slot] for slot in slots))


def automate(project, track, points, name="VOLENV2"):
    envelope = Envelope.new(name, "{E}").with_points(Point(*point) for point in points)
    return project.with_track(track, project.track(track).with_envelope(envelope))


def item(project, track, **fields):
    view = project.track(track)
    return project.with_track(track, view.with_items([view.items[0].replace(**fields)]))
