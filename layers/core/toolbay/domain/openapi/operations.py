"""A document's operations, each with the name that its tool gets."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from toolbay.domain import limits
from toolbay.domain.excerpts import shorten
from toolbay.domain.ids import short_hash
from toolbay.domain.openapi.documents import Document, Unconvertible
from toolbay.domain.schemas.keywords import object_at
from toolbay.domain.snapshots import TooManyTools
from toolbay.domain.tools import JsonObject

_METHODS = "get", "put", "post", "delete", "options", "head", "patch", "query"  # TRACE would echo the credential
_NAME_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    method: str
    path: str
    fields: object
    path_item: JsonObject

    def __str__(self) -> str:
        return shorten(f"{self.method} {self.path}", 200)


def operations_of(document: Document) -> tuple[list[Operation], list[str]]:
    """With warnings. Where two share a name both get a longer one, so the document's order decides nothing."""
    found, warnings = [], []
    for path, declared in object_at(document.root, "paths").items():
        if path.startswith("x-"):
            continue
        try:
            item = {name.lower(): each for name, each in document.follow(declared).items()}
        except Unconvertible as problem:
            warnings.append(f"Skipped the operations of {shorten(path, 200)}: {problem}.")
            continue
        found += [_operation(method, path, item) for method in _METHODS if method in item]
        if "trace" in item:
            warnings.append(f"Skipped TRACE {shorten(path, 200)}: its answer would hold the credential.")
        if len(found) > limits.TOOLS_PER_SNAPSHOT:
            raise TooManyTools(f"A document may have at most {limits.TOOLS_PER_SNAPSHOT:,} operations. Split it.")
    found = _told_apart(found, lambda each: "" if each.name == (own := _by_path(each.method, each.path)) else own)
    return _told_apart(found, lambda each: short_hash(ascii((each.method, each.path)), 6)), warnings


def _operation(method: str, path: str, item: JsonObject) -> Operation:
    given = object_at(item, method).get("operationId")
    name = shorten(str(given), _NAME_CHARACTERS) if isinstance(given, str | int) else ""
    return Operation(name or _by_path(method, path), method.upper(), path, item[method], item)


def _by_path(method: str, path: str) -> str:
    return "_".join([method.lower(), *re.findall(r"[^\W_]+", path)])[:_NAME_CHARACTERS]


def _told_apart(operations: list[Operation], suffix: Callable[[Operation], str]) -> list[Operation]:
    uses = Counter(each.name for each in operations)
    return [
        replace(each, name=f"{each.name}_{suffix(each)}".removesuffix("_")) if uses[each.name] > 1 else each
        for each in operations
    ]
