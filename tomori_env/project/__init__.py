"""REAPER projects as immutable values, read and written without loss."""

from tomori_env.project.effects import PLUGINS, Parameter, Plugin
from tomori_env.project.envelope import Envelope, Point
from tomori_env.project.files import read_project, write_project
from tomori_env.project.fx import Fx
from tomori_env.project.item import Item, Take
from tomori_env.project.project import MASTER, Marker, Project
from tomori_env.project.rpp import ProjectError
from tomori_env.project.track import Send, Track

__all__ = [
    "MASTER",
    "PLUGINS",
    "Envelope",
    "Fx",
    "Item",
    "Marker",
    "Parameter",
    "Plugin",
    "Point",
    "Project",
    "ProjectError",
    "Send",
    "Take",
    "Track",
    "read_project",
    "write_project",
]
