"""`calls`."""

import sys
from typing import Annotated, Any, cast

import typer

from toolbay.domain.errors import BadRequest, Conflict
from toolbay_cli import following, options, terminal
from toolbay_cli.arguments import read_arguments
from toolbay_cli.options import AsUser, Data, Json, Wait, Yes
from toolbay_cli.target import open_target

app = options.group("calls", "Follow, decide, answer and cancel calls that wait.")

_Id = Annotated[str, typer.Argument(metavar="CALL", help="Its id, as `toolbay calls` lists it.")]


@app.command("list")
def list_(data: Data = None, user: AsUser = None, as_json: Json = False) -> None:
    """List your unfinished calls, and those that await your decision.

    \b
    toolbay calls
    """
    with open_target(data, user) as target:
        calls = sorted(target.client.calls(), key=lambda each: each["createdAt"])
    if as_json:
        terminal.show_json({"calls": calls, "nextCursor": None})
        return
    rows = [
        (
            each["callId"],
            terminal.moment(each["createdAt"]),
            each["status"],
            each["needsYou"],
            each["user"],
            each["name"],
        )
        for each in calls
    ]
    terminal.show_table(("Call", "Made", "Status", "Needs you", "User", "Tool"), rows, empty="No call waits.")


@app.command()
def show(call_id: _Id, wait: Wait = False, data: Data = None, user: AsUser = None, as_json: Json = False) -> None:
    """Show a call's answer, or what it waits for. The exit code is 1 unless it has succeeded.

    \b
    toolbay calls show CALL --wait
    """
    with open_target(data, user) as target:
        answer: following.Answer = target.client.stored_call(call_id)
        if wait:
            answer = following.until_ended(target, answer, waits_for_people=True)
        following.show_and_exit(target.client, answer, as_json=as_json)


@app.command()
def approve(call_id: _Id, yes: Yes = False, data: Data = None, user: AsUser = None) -> None:
    """Approve a call, or confirm your own. That starts it. A terminal is shown its arguments first.

    \b
    toolbay calls approve CALL
    """
    with open_target(data, user) as target:
        call = cast("dict[str, Any]", target.client.stored_call(call_id))
        if "arguments" in call and not yes and sys.stdin.isatty():
            terminal.note(following.described(call))
            options.confirm("Run it?", yes=yes)
        decided = target.client.decide_call(call_id, approve=True)
        terminal.note(f"Approved {decided['name']}. For how it ends: toolbay calls show {call_id} --wait")


@app.command()
def deny(call_id: _Id, data: Data = None, user: AsUser = None) -> None:
    """Deny a call that awaits your decision.

    \b
    toolbay calls deny CALL
    """
    with open_target(data, user) as target:
        terminal.note(f"Denied {target.client.decide_call(call_id, approve=False)['name']}.")


@app.command()
def answer(
    call_id: _Id,
    content: Annotated[list[str] | None, typer.Argument(help="NAME=VALUE pairs, one JSON object, or -.")] = None,
    decline: Annotated[bool, typer.Option("--decline", help="Tell the server that you will not answer.")] = False,
    data: Data = None,
    user: AsUser = None,
) -> None:
    """Answer the question that the server of your call has asked.

    \b
    toolbay calls answer CALL environment=staging
    """
    if decline and content:
        raise BadRequest("Give either an answer or --decline, not both.")
    with open_target(data, user) as target:
        call = cast("dict[str, Any]", target.client.stored_call(call_id))
        if not (question := call.get("question")):
            raise Conflict(f"This call has no open question for you: it is {call['status']}.")
        given = None if decline else read_arguments(content or [], lambda: question["requestedSchema"])
        target.client.answer_call(call_id, "decline" if decline else "accept", given, question_id=question["id"])
        terminal.note(f"Answered. For how it ends: toolbay calls show {call_id} --wait")


@app.command()
def cancel(call_id: _Id, data: Data = None, user: AsUser = None) -> None:
    """Cancel your call. If it is running, its server is told.

    \b
    toolbay calls cancel CALL
    """
    with open_target(data, user) as target:
        target.client.cancel_call(call_id)
    terminal.note("Cancelled.")
