"""Following a call until it ends, and printing its answer."""

import math
from collections.abc import Mapping
from typing import Any

import typer

from toolbay.client import Client
from toolbay.domain.invisible import made_visible, visible_json
from toolbay_cli import terminal
from toolbay_cli.target import Target

Answer = Mapping[str, Any]


def until_ended(target: Target, answer: Answer, *, waits_for_people: bool) -> Answer:
    """On a data folder it also waits for a question's answer, as this process may hold the server's stream."""
    while answer.get("code") == "PENDING":
        if answer["status"] != "running":
            if not (waits_for_people or (target.folder and "question" in answer)):
                break
            terminal.note(f"{_awaited(answer)}\nWaiting.")
        answer = target.client.stored_call(answer["callId"], wait=math.inf)
    return answer


def show_and_exit(client: Client, answer: Answer, *, as_json: bool) -> None:
    """The exit code is 0 if the call succeeded, and else 1."""
    if as_json:
        terminal.show_json(answer)
    elif answer.get("code") == "PENDING":
        terminal.note(_awaited(answer))
    elif not answer["ok"]:
        terminal.note(f"{answer['code']}: {answer['message']}")
    elif "content" not in answer:
        terminal.note(answer["message"])
    else:
        whole = client.full_result(answer["resultUrl"]) if "resultUrl" in answer else answer
        if whole["content"] or "structuredContent" not in whole:
            terminal.say("\n".join(map(_block_text, whole["content"])))
        else:
            terminal.show_json(whole["structuredContent"])
    raise typer.Exit(0 if answer["ok"] else 1)


def described(answer: Answer) -> str:
    """A call that awaits approval, for the person who decides it."""
    called = f"{answer['user']} called {answer['name']} on the account {answer['accountLabel']!r}, with:"
    return f"{made_visible(called)}\n{visible_json(answer['arguments'])}"


def _awaited(answer: Answer) -> str:
    call_id, lines = answer["callId"], [f"PENDING: {answer['message']}"]
    if "arguments" in answer:
        lines.append(described(answer))
    if question := answer.get("question"):
        lines += [visible_json(question["requestedSchema"]), f"To answer: toolbay calls answer {call_id} NAME=VALUE"]
    elif answer["status"] == "awaiting_approval":
        lines.append(f"To decide it: toolbay calls approve {call_id}")
    return "\n".join([*lines, f"For its result: toolbay calls show {call_id} --wait"])


def _block_text(block: dict[str, Any]) -> str:
    match block:
        case {"type": "text", "text": str(text)} | {"resource": {"text": str(text)}} | {"uri": str(text)}:
            return text
    return f"({block.get('mimeType') or block.get('type')}; --json has its data)"
