"""The effects that the engine models, each declared once."""

from tomori_env.project.effects import stock
from tomori_env.project.effects.plugin import Parameter, Plugin
from tomori_env.project.effects.reaeq import REAEQ
from tomori_env.project.effects.scales import Scale, from_db, to_db

PLUGINS = {
    plugin.name: plugin
    for plugin in (
        REAEQ,
        stock.REACOMP,
        stock.REAGATE,
        stock.REAVERBATE,
        stock.READELAY,
        stock.REALIMIT,
        stock.STEREO_WIDTH,
        stock.VOLUME_PAN,
        stock.VOLUME_PAN_V5,
        stock.VOLUME,
    )
}

__all__ = ["PLUGINS", "Parameter", "Plugin", "Scale", "from_db", "to_db"]
