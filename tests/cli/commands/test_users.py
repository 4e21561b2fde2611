"""Removing someone who has set things up for others."""

import io

import pytest


@pytest.fixture
def left(toolbay, crm):
    """The admin eve has shared an account, and made this key for another admin."""
    toolbay("connectors", "add", "crm", crm.url, "--auth", "headers")
    eve = toolbay("keys", "create", "eve", "--role", "admin").out.strip()
    toolbay("accounts", "add", "crm", "eves-login", "--shared", stdin="token", TOOLBAY_API_KEY=eve)
    return toolbay("keys", "create", "bo", "--role", "admin", "--json", TOOLBAY_API_KEY=eve).json


@pytest.mark.parametrize("options", [["--yes"], []])
def test_in_a_script_removing_a_user_lists_their_leftovers_and_ends_none(toolbay, left, options):
    done = toolbay("users", "remove", "eve", *options, stdin="y\n")
    assert done.out == ""
    assert all(words in done.err for words in ("eves-login", left["id"], "toolbay users leftovers eve --end"))
    toolbay("call", "crm/find_contact", TOOLBAY_API_KEY=left["apiKey"])


def test_leftovers_can_be_ended_later(toolbay, anywhere, left):
    toolbay("users", "remove", "eve")
    assert "eves-login" in toolbay("users", "leftovers", "eve").out
    toolbay("users", "leftovers", "eve", "--end")
    assert "NEEDS_ACCOUNT" in toolbay("call", "crm/find_contact", code=1).err
    toolbay("keys", code=3, TOOLBAY_API_KEY=left["apiKey"])
    assert not any(toolbay("users", "leftovers", "eve", "--json").json.values())


@pytest.mark.parametrize(("answer", "code"), [("y", 3), ("", 0)])
def test_a_terminal_is_offered_to_end_them(toolbay, left, monkeypatch, answer, code):
    monkeypatch.setattr(io, "TextIOWrapper", type("Terminal", (io.TextIOWrapper,), {"isatty": lambda _: True}))
    toolbay("users", "remove", "eve", stdin=f"y\n{answer}\n")
    toolbay("keys", code=code, TOOLBAY_API_KEY=left["apiKey"])


def test_ending_leftovers_does_not_lock_out_whoever_does_it(toolbay, left):
    assert "Kept" in toolbay("users", "leftovers", "eve", "--end", TOOLBAY_API_KEY=left["apiKey"]).err
    toolbay("keys", TOOLBAY_API_KEY=left["apiKey"])
