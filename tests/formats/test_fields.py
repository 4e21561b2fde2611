"""The names that stored data depends on. A change here needs a decision on formats: see docs/contributing.md."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

from toolbay.domain.jobs import Job
from toolbay.storage import audit_layout, call_layout, example_layout, layout, sign_in_layout
from toolbay.storage.vault import Binding

KNOWN = json.loads(Path(__file__).with_name("fields.json").read_bytes())


def records_in(annotation):
    if is_dataclass(annotation) and annotation.__module__.startswith("toolbay.domain"):
        yield annotation
        parts = get_type_hints(annotation).values()
    else:
        parts = get_args(annotation)
    for part in parts:
        yield from records_in(part)


def stored_fields():
    owners = layout.Layout, audit_layout.AuditLayout, call_layout.CallLayout, sign_in_layout, example_layout
    places = [getattr(each, "fget", each) for owner in owners for each in vars(owner).values()]
    returned = [getattr(place, "__annotations__", {}).get("return") for place in places]
    kinds = {Binding, *(kind for annotation in (Job, *returned) for kind in records_in(annotation))}
    return {kind.__name__: sorted(field.name for field in fields(kind)) for kind in kinds}


def test_no_stored_field_is_added_renamed_or_removed_unnoticed():
    assert stored_fields() == KNOWN, "If an earlier release would do harm by dropping a new field, give a least_format."
