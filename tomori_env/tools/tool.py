"""How a tool is declared, and what it works on."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from tomori_env.backends.protocol import Backend
from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.janitor import Temporary
from tomori_env.project import Project
from tomori_env.project.media_paths import with_files
from tomori_env.reascript.script import UndoPoint, Workspace
from tomori_env.tools.workflows import Workflow


class Arguments(BaseModel):
    """A tool's arguments. Its fields' descriptions are what the model reads."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


@dataclass
class Desk:
    """The state of one session that tools read and change."""

    backend: Backend
    workspace: Workspace
    workflow: Workflow
    script_timeout_s: float
    prepare_audio: Callable[[], None]
    original: Project
    """The project as the session began. No script can add to the files that it names."""
    measured: bool = False
    delivered: bool = False
    scripts: int = 0
    failed_scripts: int = 0
    _scratch: Temporary | None = field(default=None, repr=False)

    @property
    def project(self) -> Project:
        return self.workspace.project

    def renders(self) -> Path:
        """The folder for this session's renders, which lasts as long as the desk does."""
        try:
            self._scratch = self._scratch or Temporary(Path(tempfile.mkdtemp(prefix="tomori-")))
        except OSError as error:
            raise InfrastructureError(f"Cannot make a folder for renders: {error}") from error
        return self._scratch.path

    def copy(self) -> "Desk":
        """A desk with copies of the renders, which its projects play in place of these."""
        twin = replace(self, _scratch=None)
        files = list(self._scratch.path.iterdir()) if self._scratch else []
        if files:
            copies = {str(file): str(shutil.copy(file, twin.renders())) for file in files}
            twin.workspace = _playing(self.workspace, copies)
        return twin


def _playing(workspace: Workspace, copies: dict[str, str]) -> Workspace:
    def moved(project: Project) -> Project:
        return project.with_block(with_files(project.block, lambda file: copies.get(file, file)))

    undo, redo = (
        tuple(UndoPoint(point.description, moved(point.project)) for point in points)
        for points in (workspace.undo, workspace.redo)
    )
    return replace(workspace, project=moved(workspace.project), undo=undo, redo=redo)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    """A tool. Its schema, its prompt text and every adapter derive from this."""

    name: str
    description: str
    arguments: type[A]
    run: Callable[[Desk, A], str]
    """Returns the result, or raises TomoriError with what the policy did wrong."""
    hears: bool = False
    """Whether it gives access to audio."""

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The JSON schema of the arguments, without the parts that only cost tokens."""
        schema = self.arguments.model_json_schema()
        properties = {name: _lean(entry) for name, entry in schema["properties"].items()}
        return {"type": "object", "properties": properties, "required": schema.get("required", [])}

    @property
    def schema(self) -> dict[str, Any]:
        """The tool as OpenAI-compatible servers and chat templates take it."""
        function = {"name": self.name, "description": self.description}
        return {"type": "function", "function": function | {"parameters": self.parameters}}

    @property
    def signature(self) -> str:
        fields = self.arguments.model_fields.items()
        names = (name if info.is_required() else f"{name}?" for name, info in fields)
        return f"{self.name}({', '.join(names)})"

    @property
    def usage(self) -> str:
        """The tool in words, for prompts."""
        fields = self.arguments.model_fields.items()
        details = (f"  {name}: {info.description}" for name, info in fields)
        return "\n".join([f"{self.signature}: {self.description}", *details])

    def __call__(self, desk: Desk, arguments: dict[str, Any]) -> str:
        try:
            # Models often send null for an argument that they mean to leave out.
            given = {name: value for name, value in arguments.items() if value is not None}
            checked = self.arguments.model_validate(given)
        except ValidationError as error:
            problems = {"".join(map(str, e["loc"][:1]))[:40]: e["msg"] for e in error.errors()[:5]}
            listed = "; ".join(f"{name}: {message}" for name, message in problems.items())
            raise TomoriError(f"{listed}. Usage: {self.usage}") from error
        return self.run(desk, checked)


def _lean(entry: dict[str, Any]) -> dict[str, Any]:
    lean = {key: value for key, value in entry.items() if key != "title" and value is not None}
    options = [option for option in lean.pop("anyOf", []) if option != {"type": "null"}]
    return lean | (options[0] if len(options) == 1 else {"anyOf": options} if options else {})
