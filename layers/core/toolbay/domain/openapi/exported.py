"""Checking an API's tools that come from an export, and so were not just made from a document."""

import re
from collections.abc import Collection

from pydantic import TypeAdapter, ValidationError

from toolbay.domain.errors import Conflict
from toolbay.domain.openapi.templates import PLACEHOLDER, Template
from toolbay.domain.tools import REQUEST_TEMPLATE, Tool


def check_templates(tools: Collection[Tool]) -> None:
    shape = TypeAdapter(Template)
    unusable = next((tool for tool in tools if not _is_usable(shape, tool)), None)
    if unusable or not tools:
        why = f"The tool {unusable.name[:80]!r} has no valid {REQUEST_TEMPLATE}." if unusable else "There are no tools."
        raise Conflict(f"{why} An API takes its document, or its tools as an export gave them.")


def _is_usable(shape: TypeAdapter[Template], tool: Tool) -> bool:
    try:
        template = shape.validate_python(tool.definition.get(REQUEST_TEMPLATE), strict=True)
    except ValidationError:
        return False
    in_path = {each["name"] for each in template["parameters"] if each["place"] == "path"}
    has_values = in_path.issuperset(PLACEHOLDER.findall(template["path"]))
    return has_values and template["path"].startswith("/") and bool(re.fullmatch("[A-Z-]+", template["method"]))
