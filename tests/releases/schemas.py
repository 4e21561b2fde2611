"""Compares two JSON Schemas. An input must take all that it took, and an answer must give all that it gave."""

from math import inf

_NOTES = {"title", "description", "examples", "deprecated", "writeOnly", "$defs", "$schema"}
_LIMITS = "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"
_COMPARED = {"type", "enum", "default", "pattern", "properties", "required", "items", "additionalProperties"}
_COMPARED |= {*_LIMITS, "exclusiveMinimum", "exclusiveMaximum"}


def follow_refs(value, root=None, followed=()):
    """A copy with each $ref replaced by its target. Where a schema holds itself, it is cut short."""
    root = root or value
    if isinstance(value, list):
        return [follow_refs(each, root, followed) for each in value]
    if not isinstance(value, dict):
        return value
    copy = {key: follow_refs(each, root, followed) for key, each in value.items()}
    if not isinstance(copy.get("$ref"), str) or (ref := copy.pop("$ref")) in followed:
        return copy
    target = root
    for key in ref.split("/")[1:]:
        target = target[key]
    return follow_refs(target, root, (*followed, ref)) | copy


def input_breaks(old, new, place):
    if new is True or new == {} or old is False:
        return
    for before in _variants(old):
        candidates = [after for after in _variants(new) if _is_within(before, after)]
        if candidates:
            yield from _fewest(_input_variant_breaks(before, after, place) for after in candidates)
        else:
            yield f"{place}: no longer takes {before.get('type', 'any value')}"


def field_breaks(old, new, place):
    """Of one named input, such as a parameter or an option: {"required": ..., "schema": ...}, or None if absent."""
    if new is None:
        yield f"{place}: removed"
        return
    was_required = old and old.get("required")
    if new.get("required") and not was_required:
        yield f"{place}: now required"
    if old is not None:
        before, after = old.get("schema", {}), new.get("schema", {})
        if not (was_required or new.get("required")) and before.get("default") != after.get("default"):
            yield f"{place}: default changed from {before.get('default')!r} to {after.get('default')!r}"
        yield from input_breaks(before, after, place)


def fields_breaks(old, new, prefix):
    for name in old | new:
        yield from field_breaks(old.get(name), new.get(name), f"{prefix}{name}")


def answer_breaks(old, new, place):
    if old in (True, False, {}):
        return
    for after in _variants(new):
        candidates = [before for before in _variants(old) if _is_within(after, before)]
        if candidates:
            yield from _fewest(_answer_variant_breaks(before, after, place) for before in candidates)
        else:
            yield f"{place}: may now be {after.get('type', 'any value')}"
    # The loop above would miss a whole kind of object that is gone from a union.
    objects = [after for after in _variants(new) if after.get("type") == "object"]
    for before in _variants(old):
        if "properties" in before and len(_variants(old)) > 1:
            yield from _fewest(_answer_variant_breaks(before, after, place) for after in objects or [{}])


def _input_variant_breaks(old, new, place):
    if "enum" in new and "enum" not in old:
        yield f"{place}: now takes only {new['enum']}"
    yield from _removed_values(old, new, place)
    for keyword in _LIMITS:
        if _strictness(new, keyword) > _strictness(old, keyword):
            yield f"{place}: tighter {keyword}"
    # Whether one pattern covers another cannot be told in general, so only a new alternative counts as looser.
    if "pattern" in new and not f"{new['pattern']}|".startswith(f"{old.get('pattern')}|"):
        yield f"{place}: pattern may be tighter. To loosen one, keep it and append |<more>"
    for keyword in sorted(new.keys() - _COMPARED - _NOTES):  # such as format or multipleOf
        if new[keyword] != old.get(keyword):
            yield f"{place}: new or changed {keyword}"
    yield from fields_breaks(_fields(old), _fields(new), f"{place}.")
    yield from input_breaks(old.get("items", True), new.get("items", True), f"{place}[]")
    yield from input_breaks(old.get("additionalProperties", True), new.get("additionalProperties", True), f"{place}.*")


def _answer_variant_breaks(old, new, place):
    yield from _removed_values(old, new, place)
    if "format" in old and old["format"] != new.get("format"):
        yield f"{place}: no longer a {old['format']}"
    fields = _fields(new)
    for name, before in _fields(old).items():
        if name not in fields:
            yield f"{place}.{name}: removed"
            continue
        if before["required"] and not fields[name]["required"]:
            yield f"{place}.{name}: may now be missing"
        yield from answer_breaks(before["schema"], fields[name]["schema"], f"{place}.{name}")
    yield from answer_breaks(old.get("items", True), new.get("items", True), f"{place}[]")
    yield from answer_breaks(old.get("additionalProperties", True), new.get("additionalProperties", True), f"{place}.*")


def _variants(schema):
    """The alternatives that it allows, each with one type at most."""
    if isinstance(schema, bool):
        return [{}] if schema else []
    rest = dict(schema)
    if alternatives := rest.pop("anyOf", None) or rest.pop("oneOf", None):
        return [variant for each in alternatives for variant in _variants(rest | each)]
    if "const" in rest:
        rest["enum"] = [rest.pop("const")]
    return [rest | {"type": each} for each in rest["type"]] if isinstance(rest.get("type"), list) else [rest]


def _is_within(inner, outer):
    """Whether every value of the inner one's type is of the outer one's too."""
    types = inner.get("type"), outer.get("type")
    return types[1] in (None, types[0]) or types == ("integer", "number")


def _fewest(comparisons):
    """The variants of a union have no names, so each is held to the one that it is most like."""
    return min(map(list, comparisons), key=len)


def _fields(schema):
    properties, required = schema.get("properties", {}), schema.get("required", [])
    return {name: {"required": name in required, "schema": each} for name, each in properties.items()}


def _removed_values(old, new, place):
    if "enum" in new:
        yield from (f"{place}: value {value!r} removed" for value in old.get("enum", []) if value not in new["enum"])


def _strictness(schema, keyword):
    """Greater is tighter, for lower and upper limits alike."""
    sign = 1 if keyword.startswith("min") else -1
    spellings = (keyword, False), (f"exclusive{keyword.title()}", True)
    limits = [(sign * schema[name], is_exclusive) for name, is_exclusive in spellings if name in schema]
    return max(limits, default=(0 if keyword in ("minLength", "minItems") else -inf, False))
