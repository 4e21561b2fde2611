"""Toolbay's own settings in a file's entry, and the note that names the fields which nothing reads."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel, to_snake

from toolbay.client import ConnectorSettings
from toolbay.domain.connectors import Connector, kept_names
from toolbay.domain.errors import BadRequest

# Clients use these names too, so each reader takes them in its client's sense.
_CLIENTS_OWN = ("url", "auth", "oauth", "transport")
# Only a command says that a connector is an API or a function, signs with a role, or is told who calls.
DESTINATION = ("kind", "documentUrl", "functionArn", "convention", "aws", "forwardIdentity")
# These restrict nothing, and some clients mean another thing by them. A value that does not fit is only named.
_DESCRIPTIVE = (
    "displayName",
    "description",
    "category",
    "providerId",
    "protocol",
    "timeoutSeconds",
    "questions",
    "resources",
    "prompts",
)
_TYPES: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True))
    for name, kind in ConnectorSettings.__annotations__.items()
    if name not in (*_CLIENTS_OWN, *DESTINATION)
}


def take_settings(fields: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Split the fields into connector settings, spelled as in the REST API, and the names of the rest."""
    settings, others = {}, []
    for name, value in fields.items():
        setting = to_camel(name) if "_" in name else name
        if setting not in _TYPES or setting in settings:
            others.append(name)
        elif value != "" or setting not in _DESCRIPTIVE:
            try:
                settings[setting] = _TYPES[setting].validate_python(value)
            except ValidationError as error:
                if setting not in _DESCRIPTIVE:
                    raise BadRequest(f"{name}: {error.errors()[0]['msg']}.") from None
                others.append(name)
    return settings, others


def restored_defaults(entry: object) -> dict[str, None]:
    """Elsewhere in a file a null counts as left out. For the settings that an import keeps, it restores the default."""
    nulls = [to_snake(name) for name, value in entry.items() if value is None] if isinstance(entry, Mapping) else []
    return {to_camel(name): None for name in nulls if name in kept_names(Connector) and to_camel(name) in _TYPES}


def not_applied(names: Iterable[str]) -> tuple[str, ...]:
    """Names alone, as a value may be a secret."""
    listed = ", ".join(dict.fromkeys(names))
    return (f"Not applied: {listed}.",) if listed else ()
