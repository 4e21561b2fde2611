"""Turns one entry of a client's config into a server."""

import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from toolbay.domain.connectors import Command
from toolbay.domain.errors import BadRequest
from toolbay_cli.files import mcp_remote
from toolbay_cli.files.dialects import Dialect
from toolbay_cli.files.documents import read_env_file, without_none
from toolbay_cli.files.entries import LeftOut, Remote, Server, Stdio
from toolbay_cli.files.masking import masked_command, masked_url
from toolbay_cli.files.own_settings import not_applied, restored_defaults, take_settings
from toolbay_cli.files.restrictions import Restrictions, Rule, combine
from toolbay_cli.files.server_fields import ServerFields, read_fields
from toolbay_cli.files.variables import LIKELY_VARIABLE, SHELL_VARIABLE, WORKSPACE_VARIABLES, Variables, expand_home

_TRANSPORTS = ("stdio", "local", "remote", "sse", "http", "streamableHttp", "streamable-http", "streamable_http")


@dataclass(frozen=True)
class ServerReader:
    dialect: Dialect
    variables: Variables

    def read(self, fields: object, rules: Sequence[Rule]) -> Server | LeftOut:
        given = read_fields(fields, self.dialect.spellings)
        if given.disabled or not given.enabled:
            return LeftOut("It is switched off in the file.")
        restrictions = combine(rules)
        if restrictions.switched_off_by:
            return LeftOut(f"It is switched off in the file, by {restrictions.switched_off_by}.")
        if not (given.url or given.command) and self.dialect.built_in and given.type not in _TRANSPORTS:
            return LeftOut(self.dialect.built_in)
        has_url, has_command = bool(given.url.strip()), bool(given.command.strip())
        if not (has_url or has_command) or (has_url and has_command and given.type not in _TRANSPORTS):
            raise BadRequest("It must have either a url or a command.")
        own, others = take_settings(given.others)
        server = self._remote(given) if given.is_remote else self._stdio(given)
        if isinstance(server, LeftOut):
            return server
        stated = {**server.settings, **own, **restored_defaults(fields)}
        settings = stated | _tool_lists(given, restrictions, own, server.settings)
        notes = (*server.notes, *self._notes(given), *not_applied([*others, *restrictions.not_applied]))
        return replace(server, settings=settings, notes=notes, derived=frozenset(settings.keys() - stated))

    def _notes(self, given: ServerFields) -> Iterator[str]:
        written = " ".join([given.command, *given.args, *filter(None, given.env.values())])
        if any(form in written and self._text(form) != form for form in WORKSPACE_VARIABLES):
            yield f"Its workspace folder is {self.variables.workspace}."
        for name, value in (given.headers | given.env).items():
            if value and LIKELY_VARIABLE.search(value) and self.variables.syntax is not SHELL_VARIABLE:
                yield f"Its {name} looks like a variable, but this file's client takes it as it stands."
        if given.headers_helper:
            yield "Its headersHelper is not run. Give those headers with `toolbay accounts add`."
        if given.is_remote and given.auth not in ("", "oauth", "none", "headers"):
            yield "Its auth names a way to sign in that only its client has."

    def _remote(self, given: ServerFields) -> Server:
        if given.socket:
            raise BadRequest("It is reached through a socket file. A connector needs an HTTP address.")
        reader = self._with_environment(self._environment(given)) if self.dialect.fills_in_from_entry else self
        url, headers, oauth = given.url.strip(), reader._headers(given), self._oauth(given)
        # As in Codex, a token in the file comes before signing in.
        signs_in = given.auth == "oauth" and "authorization" not in map(str.lower, headers)
        remote = Remote(reader._text(url), headers, signs_in or given.oauth.enabled)
        transport = "sse" if given.type == "sse" else None
        return Server(remote, masked_url(url), without_none({"transport": transport, "oauth": oauth}))

    def _headers(self, given: ServerFields) -> dict[str, str]:
        sources = self.variables.sources
        headers = {name.strip(): self._text(value).strip() for name, value in given.headers.items()}
        for name, variable in given.env_http_headers.items():
            if value := sources.environment.get(variable, "").strip():
                headers[name] = value
        if given.bearer_token_env_var:
            headers["Authorization"] = f"Bearer {sources.variable(given.bearer_token_env_var)}"
        elif given.continue_api_key and "authorization" not in map(str.lower, headers):
            headers["Authorization"] = f"Bearer {self._text(given.continue_api_key)}"
        if unfilled := next((name for name, value in headers.items() if "${" in value), None):
            raise BadRequest(f"Its {unfilled} header holds a variable, which this file's client does not fill in.")
        return headers

    def _oauth(self, given: ServerFields) -> dict[str, Any] | None:
        if given.oauth.enabled is False:
            return None
        texts = ("client_id", "client_secret", "issuer")
        options = ("authorization_params", "assume_pkce", "send_resource")
        fields = {to_camel(name): self._text(text) for name in texts if (text := getattr(given.oauth, name))}
        fields |= {to_camel(name): getattr(given.oauth, name) for name in options}
        return without_none({**fields, "scopes": given.oauth.scopes or given.scopes or None}) or None

    def _stdio(self, given: ServerFields) -> Server | LeftOut:
        if self.dialect.fills_in_from_entry and self.variables.syntax:
            return replace(self, variables=replace(self.variables, syntax=None))._stdio(given)
        written = _words(given)
        program = expand_home(self._text(written[0]))
        arguments = tuple(self.variables.expand(word, in_argument=True) for word in written[1:])
        names_toolbay = any(Path(word).stem in ("toolbay", "toolbay_cli") for word in (program, *arguments))
        if names_toolbay and "stdio" in arguments:
            return LeftOut("It is Toolbay itself.")
        environment = self._environment(given)
        in_its_process = self._with_environment(environment).variables.sources
        if remote := mcp_remote.as_remote((program, *arguments), written, in_its_process):
            return remote
        if given.sandbox_enabled:
            raise BadRequest("It asks for a sandbox, which Toolbay lacks. Remove sandboxEnabled to run it without one.")
        path = environment.pop("PATH", self.variables.sources.environment.get("PATH", ""))
        command = Command(program, arguments, str(self._path(given.cwd)), path)
        return Server(Stdio(command, environment), masked_command(written))

    def _environment(self, given: ServerFields) -> dict[str, str]:
        sources = self.variables.sources
        from_file = read_env_file(self._path(given.env_file)) if given.env_file else {}
        passed_on = {name: sources.environment.get(name) for name in given.env_vars}
        secrets = {name: sources.secret(name) for name in given.env_keys if name not in given.env}
        written = {name: value and self._text(value) for name, value in given.env.items()}
        return without_none(without_none(passed_on) | from_file | secrets | written)

    def _with_environment(self, environment: Mapping[str, str]) -> "ServerReader":
        sources = replace(self.variables.sources, environment={**self.variables.sources.environment, **environment})
        return replace(self, variables=replace(self.variables, sources=sources))

    def _path(self, text: str) -> Path:
        return self.variables.workspace / expand_home(self._text(text))

    def _text(self, text: str) -> str:
        return self.variables.expand(text)


def _tool_lists(given: ServerFields, outside: Restrictions, *settings: Mapping[str, Any]) -> dict[str, list[str]]:
    """A tool runs only if every allow list has it, and no deny list does."""
    # Gemini CLI ignores what follows a name in brackets.
    included = given.include_tools and [name.partition("(")[0] for name in given.include_tools]
    lists = [
        included,
        given.available_tools or None,
        outside.enabled_tools,
        *(each.get("enabledTools") for each in settings),
    ]
    allowed = [names for names in lists if names is not None]
    denied = [
        *given.exclude_tools,
        *outside.disabled_tools,
        *(name for each in settings for name in each.get("disabledTools", ())),
    ]
    enabled = [name for name in allowed[0] if all(name in names for names in allowed)] if allowed else None
    return without_none({"enabledTools": enabled, "disabledTools": list(dict.fromkeys(denied)) or None})


def _words(given: ServerFields) -> list[str]:
    """Cursor takes a whole command line as the command."""
    command = given.command.strip()
    first_word = command.split()[0]
    may_be_a_spaced_path = "/" in first_word and command[0] not in "'\"" and not shutil.which(first_word)
    if given.args or shutil.which(command) or may_be_a_spaced_path:
        return [command, *given.args]
    try:
        return shlex.split(command.replace("\\", "\\\\"))
    except ValueError:
        raise BadRequest("Its command has a quotation mark that is never closed.") from None
