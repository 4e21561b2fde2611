"""Writes the JSON Schema of the file that `toolbay apply` reads."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from toolbay_cli.configuration.shape import ConfigFile

FILE = Path(__file__).parents[1] / "docs/toolbay.schema.json"

_REFERENCE = {"type": "string", "pattern": r"\$\{[A-Za-z_][A-Za-z0-9_]*\}"}


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        """Any single value may be a reference."""
        found = super().nullable_schema(schema)
        is_single = found.get("anyOf", [{}])[0].get("type") in ("string", "integer", "boolean")
        return {"anyOf": [*found["anyOf"], _REFERENCE]} if is_single else found


def document() -> str:
    schema = {"$schema": _ForEditors.schema_dialect, **ConfigFile.model_json_schema(schema_generator=_ForEditors)}
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    FILE.write_text(document(), encoding="utf-8")
