"""Reads what today's code offers to other programs, as JSON."""

import inspect
import json

import typer
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from typer.core import TyperGroup

from tests.stack.template import TEMPLATE
from toolbay import client
from toolbay.domain import errors
from toolbay.settings import Settings
from toolbay_cli.main import app


def read_surfaces(admin):
    """Each key names a file of a release's folder. The project has no connector, so its tools are the gateway's."""
    surfaces = {
        "openapi": admin.get("/openapi.json").ok(),
        "mcp": {path: admin.mcp_tools(path) for path in ("/mcp", "/mcp/search")},
        "commands": dict(_commands(typer.main.get_command(app), "toolbay")),
        "template": _template(),
        "settings": Settings.model_json_schema(),
        "client": _client(),
        "errors": _errors(),
    }
    return json.loads(json.dumps(surfaces, default=to_jsonable_python))


def _commands(command, name, parent=None):
    context = typer.Context(command, parent, **command.context_settings)
    subcommands = getattr(command, "commands", {})
    found = {"options": {}, "arguments": []}
    for each in command.get_params(context):
        if each.param_type_name == "argument":
            found["arguments"].append({"name": each.name, **_command_parameter(each)})
        else:
            flags = {"flags": sorted(each.opts), "offFlags": sorted(each.secondary_opts)}
            found["options"][max(each.opts, key=len)] = flags | _command_parameter(each)
    if subcommands and type(command) is not TyperGroup:  # Toolbay's own kind of group, which runs its first command
        found["defaultCommand"] = next(iter(subcommands))
    yield name, found
    for word, subcommand in subcommands.items():
        yield from _commands(subcommand, f"{name} {word}", context)


def _command_parameter(parameter):
    """Its `schema` is the JSON Schema of one value."""
    schema = TypeAdapter(parameter.type_descriptor.annotation).json_schema()
    schema |= schema.pop("items", {})
    bounds = {"minimum": parameter.min, "maximum": parameter.max, "default": parameter.default}
    return {
        "required": parameter.required,
        "multiple": parameter.multiple or parameter.nargs == -1,
        "schema": schema | {keyword: value for keyword, value in bounds.items() if value is not None},
    }


def _template():
    parameters = {
        name: {key: value for key, value in parameter.items() if not key.endswith("Description")}
        for name, parameter in TEMPLATE["Parameters"].items()
    }
    return {"Parameters": parameters, "Outputs": list(TEMPLATE["Outputs"])}


def _client():
    settings = client.ConnectorSettings
    return {
        "names": sorted(name for name, value in vars(client).items() if _is_public(name, value)),
        "methods": {
            name: [_method_parameter(each) for each in inspect.signature(method).parameters.values()][1:]
            for name, method in inspect.getmembers(client.Client, inspect.isfunction)
            if not name.startswith("_") or name.endswith("__")
        },
        "ConnectorSettings": {key: {"required": key in settings.__required_keys__} for key in settings.__annotations__},
    }


def _is_public(name, value):
    """Toolbay's own classes, functions and constants, but not what the module imports from libraries."""
    is_ours = getattr(value, "__module__", "").startswith("toolbay") or (name.isupper() and name != "TYPE_CHECKING")
    return is_ours and not name.startswith("_")


def _method_parameter(parameter):
    default = {} if parameter.default is parameter.empty else {"default": parameter.default}
    return {"name": parameter.name, "kind": parameter.kind.name, **default}


def _errors():
    return {
        name: {key: getattr(kind, key) for key in ("code", "status") if hasattr(kind, key)}
        | {"bases": [base.__name__ for base in kind.__mro__[1:] if issubclass(base, Exception)]}
        for name, kind in inspect.getmembers(errors, inspect.isclass)
        if issubclass(kind, Exception) and not name.startswith("_")
    }
