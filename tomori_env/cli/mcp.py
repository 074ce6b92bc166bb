"""`tomori mcp`: the tools over the Model Context Protocol."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tomori_env.cli._options import environment_options
from tomori_env.env import TomoriMixEnv
from tomori_env.integrations.own_project import OwnProject
from tomori_env.session import Rules


@click.command()
@click.argument("project", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Save the delivery.")
@click.option("--case", help="A case's id. Default: one drawn by the seed.")
@click.option("--seed", type=click.IntRange(0), help="Default: a random one.")
@environment_options
def command(
    project: Path | None, out: Path | None, backend: str, workflow: str, **options: Any
) -> None:
    """Serve the tools to an MCP client, on standard input and output.

    With PROJECT, an .rpp file, the client works on a copy of it in --out. Without, it plays one
    benchmark case, which is scored on delivery.
    """
    from tomori_env.integrations.mcp_server import case_server, project_server, serve_stdio

    if project is None:
        case, seed = options.pop("case"), options.pop("seed")
        env = TomoriMixEnv(backend=backend, workflow=workflow, **options)
        serve_stdio(case_server(env, case=case, seed=seed, out=out))
        return
    for name in options:
        if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} is for a case, not a PROJECT.")
    if out is None:
        raise click.UsageError("With a PROJECT, give --out: the folder for the edited copy.")
    serve_stdio(project_server(OwnProject(project, out, Rules(workflow=workflow), backend)))
