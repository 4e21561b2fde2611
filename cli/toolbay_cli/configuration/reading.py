"""From a configuration file to what the project should be, in the words of the REST API."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from toolbay.answers import ConnectorSettings, CredentialHintAnswer, RuleAnswer
from toolbay.domain.connectors import default_oauth_client
from toolbay.domain.errors import BadRequest, Conflict, PayloadTooLarge
from toolbay.domain.excerpts import field_path
from toolbay.domain.openapi.exported import check_templates
from toolbay.domain.snapshots import Snapshot, take_snapshot
from toolbay_cli.configuration.shape import NOT_SETTINGS, ConfigFile, ConnectorEntry
from toolbay_cli.configuration.source import Source
from toolbay_cli.files.api_documents import read_api_document
from toolbay_cli.files.documents import read_document

_ELSEWHERE = {
    "headers": "A credential belongs to an account: use `toolbay accounts add`.",
    **dict.fromkeys(("command", "args", "env"), "A local command is added by `toolbay import`."),
}
_IN_PLACE_OF_NULL = {"public": False, "catalog": True, "returnOrigins": []}  # the route takes null for the others


@dataclass(frozen=True, slots=True)
class Upload:
    snapshot: Snapshot
    credential_hint: CredentialHintAnswer | None = None
    document: dict[str, Any] | None = None  # that the tools were made from


@dataclass(frozen=True, slots=True)
class WantedConnector:
    settings: ConnectorSettings  # all of them, with None for a default
    is_command: bool
    upload: Upload | None
    examples: dict[str, list[str]] | None


@dataclass(frozen=True, slots=True)
class Wanted:
    """None is a section that the file leaves out."""

    project: dict[str, Any] | None
    connectors: dict[str, WantedConnector] | None
    rules: list[RuleAnswer] | None
    groups: dict[str, list[str]] | None  # by user


def read_wanted(source: Source) -> Wanted:
    try:
        file = ConfigFile.model_validate(source.values(), strict=False)
    except ValidationError as error:
        for fault in error.errors(include_url=False, include_input=False):
            place = [step for step in fault["loc"] if step != "[key]"]
            source.note_mistake(place, _cause(place, fault))
        source.raise_mistakes()
        raise
    project = file.project.model_dump(by_alias=True) if file.project else None
    wanted = Wanted(
        project and project | {name: default for name, default in _IN_PLACE_OF_NULL.items() if project[name] is None},
        None
        if file.connectors is None
        else {key: _connector(source, key, each) for key, each in file.connectors.items()},
        None if file.rules is None else [cast("RuleAnswer", each.rule().given_fields()) for each in file.rules],
        None if file.users is None else {user: list(dict.fromkeys(each.groups)) for user, each in file.users.items()},
    )
    source.raise_mistakes()
    return wanted


def _connector(source: Source, key: str, entry: ConnectorEntry) -> WantedConnector:
    settings = entry.model_dump(by_alias=True, exclude=NOT_SETTINGS)
    if entry.kind == "stdio":
        settings["kind"] = None
    if oauth := settings["oauth"]:
        if oauth["clientSecret"] is None:
            del oauth["clientSecret"]  # so the stored one stays
        if oauth["sendResource"] is None:
            oauth["sendResource"] = default_oauth_client(entry.kind).send_resource
    upload, field = None, "tools" if entry.document is None else "document"
    try:
        upload = _upload(source.path.parent, entry, settings)
    except (BadRequest, Conflict, PayloadTooLarge) as refusal:
        source.note_mistake(("connectors", key, field), f"connectors.{key}.{field}: {refusal}")
    return WantedConnector(cast("ConnectorSettings", settings), entry.kind == "stdio", upload, entry.examples)


def _upload(folder: Path, entry: ConnectorEntry, settings: dict[str, Any]) -> Upload | None:
    is_api = entry.kind == "openapi"
    if entry.document is not None:
        if not is_api or settings["documentUrl"] or entry.tools is not None:
            raise BadRequest("It belongs with kind openapi, in place of documentUrl or tools.")
        document, found = read_api_document(folder / Path(entry.document).expanduser())
        hint = cast("CredentialHintAnswer", found.credential_hint._asdict())
        return Upload(take_snapshot(found.tools)[0], hint, document)
    if entry.tools is None:
        return None
    has_no_server = settings["url"] is None and entry.kind in (None, "remote", "search_only")
    if not (has_no_server or settings["convention"] == "agentcore" or (is_api and not settings["documentUrl"])):
        raise BadRequest("This connector lists its own tools. To offer only some, give enabledTools.")
    listed = read_document(folder / Path(entry.tools).expanduser()) if isinstance(entry.tools, str) else entry.tools
    if not isinstance(listed := listed.get("tools") if isinstance(listed, dict) else listed, list):
        raise BadRequest("Give a list of tools, or the path of a file that has one.")
    snapshot, skipped = take_snapshot(listed)
    if skipped:
        raise BadRequest(skipped[0].replace("Skipped", "Cannot use", 1))
    if is_api:
        check_templates(snapshot.tools.values())
    given_hint = entry.credential_hint.model_dump() if is_api and entry.credential_hint else None
    return Upload(snapshot, cast("CredentialHintAnswer | None", given_hint))


def _cause(place: Sequence[str | int], fault: ErrorDetails) -> str:
    """It never repeats a value, which might be a secret."""
    if fault["type"] == "extra_forbidden":
        known = _fields_at(place[:-1])
        close = get_close_matches(str(place[-1]), known, n=1, cutoff=0.75)
        mend = f"Did you mean {close[0]}?" if close else f"The fields: {', '.join(known)}."
        return f"{field_path(place)} is not a field here. {_ELSEWHERE.get(str(place[-1]), mend)}"
    if fault["type"] in ("model_type", "dict_type"):
        return f"{field_path(place)} should hold `name: value` lines, indented under it."
    if fault["type"] == "list_type":
        return f"{field_path(place)} should be a list, such as [a, b]."
    return f"{field_path(place)}: {fault['msg']}."


def _fields_at(place: Sequence[str | int]) -> list[str]:
    def model_in(annotation: Any) -> type[BaseModel] | None:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            return annotation
        return next(filter(None, map(model_in, get_args(annotation))), None)

    model: type[BaseModel] = ConfigFile
    for step in (*place[:1], *place[1 if place[:1] == ["project"] else 2 :]):  # the second is a key or a position
        model = next(model_in(each.annotation) for each in model.model_fields.values() if each.alias == step) or model
    return [str(each.alias) for each in model.model_fields.values()]
