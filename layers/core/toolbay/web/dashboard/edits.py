"""Saving only what a person changed in a form, so that an older page never undoes what someone else has saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from toolbay.domain.errors import Conflict
from toolbay.domain.ids import json_digest
from toolbay.web.dashboard.page import Page
from toolbay.web.dashboard.wording import label


class Outdated(Conflict):
    """Someone else has changed the same setting."""


def seen(shown: Mapping[str, object]) -> str:
    """The value of a form's hidden field `seen-NAME`, which tells what each setting was when the form was shown."""
    return " ".join(f"{name}={_digest(value)}" for name, value in shown.items())


@dataclass(frozen=True, slots=True)
class Edits:
    changed: dict[str, Any]
    shown: Mapping[str, str]  # digests

    @classmethod
    def of(cls, page: Page, form: str, given: Mapping[str, Any]) -> Self:
        shown = dict(pair.partition("=")[::2] for pair in page.field(f"seen-{form}").split())
        return cls({name: value for name, value in given.items() if _digest(value) != shown.get(name)}, shown)

    def check(self, current: Mapping[str, object]) -> None:
        for name, value in self.changed.items():
            if name in current and _digest(current[name]) not in (self.shown.get(name), _digest(value)):
                raise _outdated(name)

    def check_unchanged(self, current: Mapping[str, object], *names: str) -> None:
        """For a form whose fields are saved as one."""
        for name in names:
            if self.shown.get(name, digest := _digest(current[name])) != digest:
                raise _outdated(name)


def _outdated(name: str) -> Outdated:
    return Outdated(
        f"Someone has changed “{label(name)}” since you opened this page, so nothing was saved. Look again."
    )


def _digest(value: object) -> str:
    return json_digest(value)[:8]
