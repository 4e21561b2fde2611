"""The variables of MCP clients' configs, and the values that a file leaves to its user."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from toolbay.domain.errors import BadRequest
from toolbay_cli.files.documents import read_text

VARIABLE = re.compile(r"\$\{([^{}]+)\}")
SHELL_VARIABLE = re.compile(rf"{VARIABLE.pattern}|\$(?P<bare>[A-Za-z_][A-Za-z0-9_]*)")
OPENCODE_VARIABLE = re.compile(r"\{((?:env|file):[^{}]+)\}")
CONTINUE_VARIABLE = re.compile(r"\$\{\{\s*([^{}\s]+)\s*\}\}")
# A $ inside a word, or before small letters, is more likely a part of a password.
LIKELY_VARIABLE = re.compile(r"(?<!\S)\$[A-Z_][A-Z0-9_]*(?![\w$])")
_WORKSPACE_NAMES = ("workspaceFolder", "workspaceRoot", "workspacePath")
WORKSPACE_VARIABLES = tuple(f"${{{name}}}" for name in _WORKSPACE_NAMES)
_SHELL_FORM = re.compile(r"(?P<name>[A-Za-z_]\w*)(?::-(?P<default>.*))?", re.DOTALL)


@dataclass(frozen=True)
class InputSources:
    """What a file can draw on. `ask` puts a question to the user, and gives None when nobody can answer."""

    environment: Mapping[str, str]
    ask: Callable[[str], str | None]
    _answers: dict[str, str] = field(default_factory=dict, repr=False)

    def given(self, name: str) -> str | None:
        return self.environment.get(_input_variable(name))

    def require(self, name: str, question: str = "") -> str:
        answer = self.given(name) or self._answers.get(name) or self.ask(question or name)
        if not answer:
            raise BadRequest(f"It needs a value for {name!r}. Set {_input_variable(name)}, or import from a terminal.")
        return self._answers.setdefault(name, answer)

    def secret(self, name: str) -> str:
        """One that its client keeps in a store of its own."""
        return self.environment.get(name) or self.require(name)

    def variable(self, name: str) -> str:
        if name not in self.environment:
            raise BadRequest(f"It uses the environment variable {name}, which is not set.")
        return self.environment[name]


@dataclass(frozen=True)
class Variables:
    """Clients mark a variable in different ways. What stands inside the marks means the same to all of them."""

    sources: InputSources
    syntax: re.Pattern[str] | None
    workspace: Path
    folder: Path  # of the file
    inputs: Mapping[str, Callable[[], str]]

    def expand(self, text: str, *, in_argument: bool = False) -> str:
        return self.syntax.sub(lambda match: self._replacement(match, in_argument), text) if self.syntax else text

    def _replacement(self, match: re.Match[str], in_argument: bool) -> str:
        if match.lastgroup != "bare":
            return self._value(match[1], in_argument)
        if in_argument or not LIKELY_VARIABLE.match(match.string, match.start()):
            return self.sources.environment.get(match["bare"], match[0])
        return self.sources.variable(match["bare"])

    def _value(self, form: str, in_argument: bool) -> str:
        places = {
            **dict.fromkeys(_WORKSPACE_NAMES, str(self.workspace)),
            "workspaceFolderBasename": self.workspace.name,
            "extensionPath": str(self.folder),
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        shell = _SHELL_FORM.fullmatch(form)
        match re.split(r"([:.])", form, maxsplit=1):
            case [name] if name in places:
                return places[name]
            case ("env", ":", name):
                return self.sources.variable(name)
            case ("file", ":", name):
                base = self.folder if self.syntax is OPENCODE_VARIABLE else self.workspace
                return read_text(base / expand_home(name)).strip()
            case ("secrets", ".", name):
                return self.sources.secret(name)
            case ("input", ":", name) | ("inputs", ".", name):
                return self.inputs[name]() if name in self.inputs else self.sources.require(name)
            case _ if shell and shell["default"] is not None:
                return self.sources.environment.get(shell["name"], shell["default"])
            case _ if in_argument and self.syntax is not CONTINUE_VARIABLE:
                # A shell or mcp-remote may fill it in later, from the server's own environment.
                return self.sources.environment.get(form, f"${{{form}}}")
            case _ if shell:
                return self.sources.variable(form)
        raise BadRequest(f"Only its own client can fill in ${{{form}}}. Write the value in its place.")


def expand_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (a Path would drop the ./ that keeps a program from PATH)


def _input_variable(name: str) -> str:
    return "TOOLBAY_INPUT_" + re.sub(r"[^A-Z0-9]", "_", name.upper())
