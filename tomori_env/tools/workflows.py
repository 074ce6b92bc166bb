"""The paper's full workflow and its three ablations."""

from dataclasses import dataclass

from tomori_env.errors import TomoriError


@dataclass(frozen=True)
class Workflow:
    """What a policy may do, and how it is told so."""

    name: str
    guidance: str
    audio: bool = True
    single_edit: bool = False
    measure_first: bool = False


WORKFLOWS = {
    workflow.name: workflow
    for workflow in (
        Workflow("full", "Read back your edit, and revise it if need be, before you deliver."),
        Workflow(
            "single_submission",
            "You get one edit: the first script that changes the project is delivered as it "
            "stands, even if it fails part way. Inspect all that you need before it.",
            single_edit=True,
        ),
        Workflow(
            "no_analysis",
            "You have no access to audio. Read back your edit before you deliver.",
            audio=False,
        ),
        Workflow(
            "forced_measurement",
            "Before your first edit, measure the tracks concerned or the mix, and explain how the "
            "result informs the edit. Edits are refused until you have measured.",
            measure_first=True,
        ),
    )
}


def workflow_named(name: str) -> Workflow:
    """One of `WORKFLOWS`."""
    if name not in WORKFLOWS:
        raise TomoriError(f"workflow must be one of {', '.join(WORKFLOWS)}, not {name!r}")
    return WORKFLOWS[name]
