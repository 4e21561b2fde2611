from contextlib import suppress
from typing import get_args
from uuid import uuid4

from hypothesis import example, given
from hypothesis import strategies as st

from toolbay.domain.errors import Forbidden
from toolbay.domain.keys import Caller, KeyKind
from toolbay.services.identity.keys import derive, mint

RIGHTS = st.fixed_dictionaries(
    {
        "user": st.sampled_from(["ana", "bo"]),
        "role": st.sampled_from(["admin", "member"]),
        "read_only": st.booleans(),
        "makes_keys": st.booleans(),
    }
)
LEAST = {"user": "ana", "role": "member", "read_only": True, "makes_keys": False}


@given(RIGHTS, RIGHTS, st.sampled_from(get_args(KeyKind)))
@example(LEAST, LEAST | {"read_only": False, "makes_keys": True}, "api")
def test_a_derived_key_has_no_right_that_its_parent_lacks(held, asked, kind):
    parent, child = mint(project_id := str(uuid4()), **held).key, None
    with suppress(Forbidden):
        child = derive(
            Caller(project_id, parent.user, parent.role, parent.read_only, parent), kind, expires_at=None, **asked
        ).key
    assert bool(child) == (parent.role == "admin" or (asked["user"], asked["role"]) == (parent.user, "member"))
    if child:
        assert child.read_only == (parent.read_only or asked["read_only"])
        assert child.makes_keys == (parent.makes_keys and asked["makes_keys"])
