"""The tools that read, edit and deliver the project."""

from pydantic import Field

from tomori_env.errors import TomoriError
from tomori_env.project.changes import Difference
from tomori_env.reascript.script import Outcome, Permissions
from tomori_env.tools import readback
from tomori_env.tools.tool import Arguments, Desk, Tool

DELIVERED = "Delivered."


class InspectArguments(Arguments):
    """Of `inspect_project`."""

    track: int | str | None = Field(
        None, description="A track's index or name, or master: lists all of its parameters."
    )


def _inspect(desk: Desk, arguments: InspectArguments) -> str:
    if arguments.track is None:
        return readback.summary(desk.project)
    return readback.details(desk.project, readback.find_track(desk.project, arguments.track))


class LuaArguments(Arguments):
    """Of `run_lua`."""

    code: str = Field(description="Lua 5.4 source. Use print or return to see values.")


def _run_lua(desk: Desk, arguments: LuaArguments) -> str:
    workflow, before = desk.workflow, desk.project
    permissions = Permissions(
        timeout_s=desk.script_timeout_s,
        audio=workflow.audio,
        renders=desk.renders,
        prepare_audio=desk.prepare_audio,
    )
    outcome = desk.backend.run_lua(desk.workspace, arguments.code, permissions)
    desk.scripts += 1
    desk.failed_scripts += outcome.status != "ok"
    after = outcome.workspace.project
    too_early = workflow.measure_first and not desk.measured
    edited = (too_early or workflow.single_edit) and bool(Difference.between(before, after))
    if edited and too_early:
        raise TomoriError("Measure the audio before you edit. The project was left as it was.")
    desk.workspace = outcome.workspace
    desk.measured |= outcome.heard_audio
    if edited:
        desk.delivered = True
        return DELIVERED
    return _report(outcome, changed=after != before)


def _report(outcome: Outcome, *, changed: bool) -> str:
    effect = "project changed" if changed else "project unchanged"
    status = {
        "ok": f"OK, {effect}.",
        "error": f"Error: {outcome.error}\n"
        + ("Edits made before the error are kept." if changed else "Project unchanged."),
        "stopped": f"Error: {outcome.error}\nThe project is as it was before the script.",
    }[outcome.status]
    returned = f"Returned: {', '.join(outcome.results)}" if outcome.results else ""
    return "\n".join(filter(None, [status, returned, outcome.output.rstrip("\n")]))


class DeliverArguments(Arguments):
    """Of `deliver`. A closing remark, or any other argument, is no reason to refuse it."""

    model_config = Arguments.model_config | {"extra": "ignore"}


def _deliver(desk: Desk, _: DeliverArguments) -> str:
    desk.delivered = True
    return DELIVERED


INSPECT_PROJECT = Tool(
    "inspect_project",
    "Read the tracks, routing, effects and their settings. [n] is a parameter's index. Controls "
    "not listed are at their defaults: EQ gains 0 dB, high-pass off.",
    InspectArguments,
    _inspect,
)
RUN_LUA = Tool(
    "run_lua", "Run a ReaScript (the reaper.* API) on the project.", LuaArguments, _run_lua
)
DELIVER = Tool(
    "deliver", "Hand in the project as it stands, and finish.", DeliverArguments, _deliver
)
