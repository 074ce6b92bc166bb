"""`tomori export`: a run's transcripts, for fine-tuning."""

from pathlib import Path

import click

from tomori_env.errors import TomoriError
from tomori_env.evaluation.chats import conversations
from tomori_env.evaluation.folder import RunFolder, write_lines


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--min-reward", type=float, help="Leave out episodes that earned less.")
@click.option("--object-arguments", is_flag=True, help="As chat templates take them, not as text.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Default: FOLDER/chats.jsonl."
)
def command(
    folder: Path, min_reward: float | None, object_arguments: bool, out: Path | None
) -> None:
    """Write each episode as a line of JSON, in the chat format with `messages` and `tools`."""
    out = out or folder / "chats.jsonl"
    if out.exists() and not _is_export(out):
        raise TomoriError(f"{out} exists, and is not an earlier export. Choose another name.")
    chats = list(conversations(folder, min_reward=min_reward, object_arguments=object_arguments))
    if not chats:
        wanted = "a score" if min_reward is None else f"a reward of {min_reward} or more"
        raise TomoriError(f"No episode in {folder} has {wanted}, so nothing was written.")
    write_lines(out, chats)
    click.echo(f"Wrote {len(chats)} of {len(RunFolder(folder).rows())} episodes to {out}")


def _is_export(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        first = file.readline()
    return not first or (first.startswith(b'{"messages": ') and b'"reward": ' in first[-50:])
