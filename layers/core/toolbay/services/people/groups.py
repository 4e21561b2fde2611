"""Putting users in groups: an admin does, or a company sign-in."""

import time
from collections.abc import Sequence
from dataclasses import replace

from toolbay.domain import setting_changes
from toolbay.domain.errors import BadRequest, Conflict
from toolbay.domain.groups import Membership
from toolbay.domain.keys import Caller, user_tag
from toolbay.domain.limits import ITEMS_PER_LIST
from toolbay.domain.projects import User
from toolbay.domain.times import DAY
from toolbay.services import activity
from toolbay.services.gateway import Gateway
from toolbay.services.identity import projects
from toolbay.storage.layout import Layout
from toolbay.storage.ports import Write
from toolbay.storage.records import Stored, retry_races


@retry_races
def set_groups(
    gateway: Gateway, caller: Caller, user: str, groups: Sequence[str], *, seen: Sequence[str] | None = None
) -> Membership:
    """The user need not exist yet. `seen` is the groups that the admin was shown, which must still be the user's."""
    caller.must_be_manager()
    stored = _stored(gateway, caller.project_id, user)
    if seen is not None and set(stored.value.groups) not in (set(seen), set(groups)):
        raise Conflict(f"Someone has changed the groups of {user} since you opened this page. Look again.")
    return _set(gateway, caller, user, stored, groups)


@retry_races
def add_to_groups(gateway: Gateway, caller: Caller, user: str, groups: Sequence[str]) -> Membership:
    caller.must_be_manager()
    stored = _stored(gateway, caller.project_id, user)
    return _set(gateway, caller, user, stored, [*stored.value.groups, *groups])


def replace_claims(gateway: Gateway, project_id: str, user: str, groups: Sequence[str]) -> list[Write]:
    """Writes that go with a company sign-in."""
    stored, until = _stored(gateway, project_id, user), time.time() + gateway.settings.grant_days * DAY
    after = replace(stored.value, claim_groups=tuple(dict.fromkeys(groups)), claims_until=until)
    return _save(gateway, project_id, stored, after)


def forget(gateway: Gateway, project_id: str, user: str) -> list[Write]:
    """Writes that go with deleting a user."""
    return _save(gateway, project_id, _stored(gateway, project_id, user), Membership())


def _stored(gateway: Gateway, project_id: str, user: str) -> Stored[Membership]:
    return gateway.records.get_or(Layout(project_id).memberships[user_tag(user)], Membership())


def _set(gateway: Gateway, caller: Caller, user: str, stored: Stored[Membership], groups: Sequence[str]) -> Membership:
    after = replace(stored.value, groups=tuple(dict.fromkeys(groups)))
    if len(after.groups) > ITEMS_PER_LIST:
        raise BadRequest(f"A user may be in at most {ITEMS_PER_LIST} groups.")
    gateway.records.commit(
        *_save(gateway, caller.project_id, stored, after),
        Layout(caller.project_id).user(user).put(User(user)),
        *activity.entry(
            caller,
            "user.update",
            subject=user,
            changes=setting_changes.between({"groups": stored.value.groups}, {"groups": after.groups}),
        ),
    )
    return after


def _save(gateway: Gateway, project_id: str, stored: Stored[Membership], after: Membership) -> list[Write]:
    """A user with no groups has no record, so that a project without any stays open to the first release."""
    counted = projects.count_restricted_record(gateway, project_id, before=bool(stored.value), after=bool(after))
    return [stored.replace(after) if after else stored.delete(), *counted]
