"""One tool for each operation. It has only the schemas that its inputs reach, and none of its answers'."""

import html
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from toolbay.domain import limits
from toolbay.domain.connectors import CredentialHint
from toolbay.domain.errors import BadRequest, PayloadTooLarge
from toolbay.domain.excerpts import CUT, literal, shorten
from toolbay.domain.openapi import security
from toolbay.domain.openapi.bodies import body_of
from toolbay.domain.openapi.documents import Document, Unconvertible
from toolbay.domain.openapi.operations import Operation, operations_of
from toolbay.domain.openapi.parameters import arguments_of, declared_parameters, place_and_name
from toolbay.domain.openapi.schemas import Schemas
from toolbay.domain.openapi.templates import BODY, Template, has_dot_segment, is_json
from toolbay.domain.schemas.keywords import list_at, object_at, text_at
from toolbay.domain.snapshots import first_warnings
from toolbay.domain.tools import REQUEST_TEMPLATE, JsonObject

_DESCRIPTION_CHARACTERS = 4_000
_MOST_TAGS = 10
_EXPRESS_PARAMETER = re.compile(r"(?<=/):(\w+)")
_ROOM_BYTES = 200 * limits.KIB  # for one tool's schemas, within the limit on a tool
_TOTAL_BYTES = 24 * limits.MIB  # for all tools, within the limit on a server's list


@dataclass(frozen=True, slots=True)
class Conversion:
    tools: list[JsonObject]
    warnings: list[str]
    credential_hint: CredentialHint
    base_path: str

    def advice_on(self, url: str) -> list[str]:
        """A base that lacks the document's own prefix is the commonest mistake, and would give only 404s."""
        if urlsplit(url).path.strip("/") or not self.base_path.strip("/."):
            return []
        return [f"The document puts {literal(self.base_path)} before its paths. If calls get 404, add that to url."]


def convert(value: object) -> Conversion:
    """Raises `BadRequest` for a whole document. An operation that cannot be converted only gets a warning."""
    document = Document.of(value)
    schemas, credentials = Schemas(document), security.credential_parameters(document)
    operations, warnings = operations_of(document)
    tools, sizes, total = [], [], 0
    for operation in operations:
        try:
            tool = _tool(document, schemas, credentials, operation)
        except Unconvertible as problem:
            warnings.append(f"Skipped {operation} ({operation.name}): {problem}.")
            continue
        tools.append(tool)
        sizes.append(len(str(tool)))
        if (total := total + sizes[-1]) > _TOTAL_BYTES:
            raise _too_large()
    if not (isinstance(document.root.get("paths"), dict) or "webhooks" in document.root):
        raise BadRequest('The document has no "paths". Was it cut short?')
    if warnings and not tools:
        raise BadRequest(f"No operation of the document can be used. {warnings[0]}")
    warnings += _add_definitions(schemas, tools, sizes)
    if schemas.missing:
        named = ", ".join(map(literal, list(schemas.missing)[:3]))
        warnings.insert(0, f"Any value is allowed for schemas that are not in the document, such as {named}.")
    if own := [
        each
        for each in operations
        if "servers" in each.path_item or "servers" in object_at(each.path_item, each.method.lower())
    ]:
        warnings.insert(0, f"Some operations name a server of their own, such as {own[0]}. Their calls go to url too.")
    if not tools:
        warnings.append("The document has no operations.")
    return Conversion(tools, first_warnings(warnings), security.credential_hint(document), document.base_path)


def _tool(document: Document, schemas: Schemas, credentials: set[tuple[str, str]], operation: Operation) -> JsonObject:
    fields, method = document.follow(operation.fields), operation.method
    path = "/" + operation.path.partition("#")[0].removeprefix("/")  # a fragment only makes a path's key distinct
    if has_dot_segment(path.partition("?")[0]):
        raise Unconvertible("its path leads out of the API's base")
    declared = declared_parameters(document, operation.path_item, fields)
    declared = [each for each in declared if place_and_name(each) not in credentials]
    named = {each["name"] for each in declared if each["in"] == "path"}
    path = _EXPRESS_PARAMETER.sub(lambda found: f"{{{found[1]}}}" if found[1] in named else found[0], path)
    body = body_of(document, schemas, fields, declared)
    arguments = arguments_of(schemas, path, declared, {BODY} if body else set())
    template: Template = {"method": method, "path": path, "parameters": [each.parameter for each in arguments]}
    properties = {each.parameter["argument"]: each.schema for each in arguments}
    required = [each.parameter["argument"] for each in arguments if each.is_required]
    if body:
        template["body"], properties[BODY] = body.body, body.schema
        required += [BODY] if body.is_required else []
    if accepted := _json_answer(document, fields):
        template["accept"] = accepted
    summary = shorten(_text(fields, "summary") or _text(operation.path_item, "summary"), 500)
    return {
        "name": operation.name,
        **({"title": shorten(summary, 100)} if summary else {}),
        "description": _description(summary, fields, operation),
        "inputSchema": {"type": "object", "properties": properties, **({"required": required} if required else {})},
        "annotations": {"readOnlyHint": method in ("GET", "HEAD")}
        | ({"destructiveHint": True} if method == "DELETE" else {}),
        REQUEST_TEMPLATE: template,
    }


def _description(summary: str, fields: JsonObject, operation: Operation) -> str:
    """The summary is its first sentence, which search weighs most. The path and the tags are there for search too."""
    details = _text(fields, "description")
    if details.startswith("<p>"):
        details = html.unescape(re.sub(r"</?(p|strong|em|code|a|br|ul|ol|li)\b[^<>]{0,300}>", "", details))
    if len(details) > _DESCRIPTION_CHARACTERS:
        details = details[:_DESCRIPTION_CHARACTERS] + CUT
    opening = "" if details.startswith(summary) else summary if summary.endswith((".", "!", "?")) else f"{summary}."
    tags = ", ".join(shorten(str(each), 100) for each in list_at(fields, "tags")[:_MOST_TAGS])
    deprecated = "Deprecated." if fields.get("deprecated") is True else ""
    return "\n\n".join(
        filter(None, (opening, details, deprecated, f"{operation} ({tags})" if tags else str(operation)))
    )


def _text(fields: JsonObject, name: str) -> str:
    return text_at(fields, name).strip()


def _json_answer(document: Document, fields: JsonObject) -> str | None:
    """The media type to ask for, if a success can be JSON."""
    offered = list_at(fields, "produces") or list_at(document.root, "produces")
    for status, answer in object_at(fields, "responses").items():
        if status.startswith(("2", "default")):
            with suppress(Unconvertible):
                offered = [*offered, *object_at(document.follow(answer), "content")]
    usable = (each for each in offered if isinstance(each, str) and each.isascii() and each.isprintable())
    return next((each for each in usable if is_json(each) and "*" not in each), None)


def _add_definitions(schemas: Schemas, tools: list[JsonObject], sizes: list[int]) -> list[str]:
    """Where every schema reaches every other, each tool gets less room, until all of them fit."""
    room = _ROOM_BYTES
    while (reached := _reached_within(schemas, tools, sizes, room)) is None:
        if not room:
            raise _too_large()
        room //= 4
    for tool, definitions in zip(tools, reached, strict=True):
        if definitions:
            tool["inputSchema"]["$defs"] = definitions
    return [] if room == _ROOM_BYTES else ["The schemas are so large that tools show only the upper levels of them."]


def _reached_within(schemas: Schemas, tools: list[JsonObject], sizes: list[int], room: int) -> list[JsonObject] | None:
    reached, total = [], sum(sizes)
    for tool, own_size in zip(tools, sizes, strict=True):
        definitions, size = schemas.reached_from(tool["inputSchema"], room - own_size)
        if (total := total + size) > _TOTAL_BYTES:
            return None
        reached.append(definitions)
    return reached


def _too_large() -> PayloadTooLarge:
    return PayloadTooLarge(f"The document's tools would take more than {_TOTAL_BYTES // limits.MIB} MiB. Split it.")
