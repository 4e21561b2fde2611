"""Lists what a program that was written against an old surface would find broken in a new one."""

from itertools import zip_longest

from tests.releases.schemas import answer_breaks, field_breaks, fields_breaks, follow_refs, input_breaks

_TEMPLATE_KEYWORDS = {
    "AllowedPattern": "pattern",
    "MinValue": "minimum",
    "MaxValue": "maximum",
    "MinLength": "minLength",
    "MaxLength": "maxLength",
}


def list_breaks(surface, old, new):
    """Each reads "<place>: <what happened>"."""
    return list(dict.fromkeys(SURFACES[surface](old, new)))


def _openapi(old, new):
    yield from _each(_routes(old), _routes(new), "", _route)


def _routes(document):
    paths = follow_refs(document["paths"], document)
    return {f"{method.upper()} {path}": route for path, methods in paths.items() for method, route in methods.items()}


def _route(old, new, place):
    yield from _changed(old, new, ["operationId"], place)
    before, after = (route.get("security") or [{}] for route in (old, new))  # {} stands for no key
    if {} not in after:
        yield from (f"{place}: {' and '.join(way) or 'anonymous'} access removed" for way in before if way not in after)
    yield from fields_breaks(_parameters(old), _parameters(new), f"{place} ")
    before, after = old.get("requestBody", {}), new.get("requestBody", {})
    if after.get("required") and not before.get("required"):
        yield f"{place} body: now required"
    yield from _content(before, after, f"{place} body", input_breaks)
    yield from _each(old["responses"], new["responses"], f"{place} ", _response)


def _parameters(route):
    return {f"{each['in']} {each['name']}": each for each in route.get("parameters", [])}


def _response(old, new, place):
    yield from _content(old, new, place, answer_breaks)


def _content(old, new, place, compare):
    for media_type, before in old.get("content", {}).items():
        if (after := new.get("content", {}).get(media_type)) is None:
            yield f"{place} {media_type}: removed"
        else:
            yield from compare(before["schema"], after["schema"], place)


def _mcp(old, new):
    for path, tools in old.items():
        yield from _each(tools, new.get(path, {}), f"{path} ", _tool)


def _tool(old, new, place):
    yield from input_breaks(follow_refs(old["inputSchema"]), follow_refs(new["inputSchema"]), place)
    before, after = (follow_refs(tool.get("outputSchema", {})) for tool in (old, new))
    yield from answer_breaks(before, after, f"{place} result")
    # Clients go by these to decide whether to ask before a call.
    hints = [name for name in old.get("annotations", {}) if name.endswith("Hint")]
    yield from _changed(old.get("annotations", {}), new.get("annotations", {}), hints, place)


def _commands(old, new):
    yield from _each(old, new, "", _command)


def _command(old, new, place):
    yield from _changed(old, new, ["defaultCommand"], place)
    unmatched = dict(new["options"])
    for flag, before in old["options"].items():
        name = next((name for name, each in new["options"].items() if flag in each["flags"]), None)
        unmatched.pop(name, None)
        yield from _command_parameter(before, new["options"].get(name), f"{place} {flag}")
    yield from fields_breaks({}, unmatched, f"{place} ")
    # A command line never spells an argument's name, so the name serves only to notice a move.
    names = [each["name"] for each in new["arguments"]]
    for before, after in zip_longest(old["arguments"], new["arguments"]):
        name = (before or after)["name"]
        if before and name in names and (after is None or name != after["name"]):
            yield f"{place} <{name}>: moved"
        else:
            yield from _command_parameter(before, after, f"{place} <{name}>")


def _command_parameter(old, new, place):
    yield from field_breaks(old, new, place)
    if old and new:
        for key in ("flags", "offFlags"):
            yield from _removed(old.get(key, []), new.get(key, []), f"{place} spelling ")
        if old["multiple"] and not new["multiple"]:
            yield f"{place}: no longer takes several values"


def _template(old, new):
    before, after = ({name: _as_field(each) for name, each in side["Parameters"].items()} for side in (old, new))
    yield from fields_breaks(before, after, "Parameters.")
    yield from _removed(old["Outputs"], new["Outputs"], "Outputs.")


def _as_field(parameter):
    """CloudFormation holds every value as text, so 60 and "60" are the same."""
    schema = {keyword: parameter[key] for key, keyword in _TEMPLATE_KEYWORDS.items() if key in parameter}
    schema["type"] = parameter["Type"]
    if "AllowedValues" in parameter:
        schema["enum"] = [str(value) for value in parameter["AllowedValues"]]
    if "Default" in parameter:
        schema["default"] = str(parameter["Default"])
    return {"required": "Default" not in parameter, "schema": schema}


def _settings(old, new):
    yield from input_breaks(follow_refs(old), follow_refs(new), "Settings")


def _client(old, new):
    yield from _removed(old["names"], new["names"], "toolbay.client.")
    yield from _each(old["methods"], new["methods"], "Client.", _method)
    yield from fields_breaks(old["ConnectorSettings"], new["ConnectorSettings"], "ConnectorSettings.")


def _method(old, new, place):
    before, after = _signature(old), _signature(new)
    yield from fields_breaks(before, after, f"{place} ")
    for name in (name for name in before if name in after):
        if before[name]["position"] not in (None, after[name]["position"]):
            yield f"{place} {name}: no longer at position {before[name]['position']}"
        if before[name]["byName"] and not after[name]["byName"]:
            yield f"{place} {name}: no longer a keyword"


def _signature(parameters):
    """A caller never spells the name of *args or **kwargs."""
    return {
        {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}.get(each["kind"], each["name"]): {
            "required": "default" not in each and not each["kind"].startswith("VAR_"),
            "schema": {"default": each.get("default")},
            "position": position if "POSITIONAL" in each["kind"] else None,
            "byName": "KEYWORD" in each["kind"],
        }
        for position, each in enumerate(parameters, 1)
    }


def _errors(old, new):
    yield from _each(old, new, "", _error)


def _error(old, new, place):
    yield from _changed(old, new, ["code", "status"], place)
    yield from _removed(old["bases"], new["bases"], f"{place} base ")


def _each(old, new, prefix, compare):
    yield from _removed(old, new, prefix)
    for name in old:
        if name in new:
            yield from compare(old[name], new[name], f"{prefix}{name}")


def _removed(old, new, prefix):
    return (f"{prefix}{name}: removed" for name in old if name not in new)


def _changed(old, new, keys, place):
    for key in keys:
        if key in old and old[key] != new.get(key):
            yield f"{place}: {key} changed from {old[key]!r} to {new.get(key)!r}"


SURFACES = {
    "openapi": _openapi,
    "mcp": _mcp,
    "commands": _commands,
    "template": _template,
    "settings": _settings,
    "client": _client,
    "errors": _errors,
}
