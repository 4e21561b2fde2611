"""`activity` and `usage`."""

import re
import time
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Literal, get_args

import typer

from toolbay.client import ActivityAnswer, UsageAnswer, UsageRow
from toolbay.domain.errors import BadRequest
from toolbay.domain.times import iso
from toolbay_cli import options, terminal
from toolbay_cli.options import AsUser, Data, Json
from toolbay_cli.target import open_target

app = typer.Typer()

Since = Annotated[
    str | None, typer.Option(metavar="WHEN", help="A UTC date, a time such as 2026-03-31T09:30Z, or an age such as 7d.")
]
Until = Annotated[str | None, typer.Option(metavar="WHEN", help="Likewise. A date includes its whole day.")]


@app.command()
def activity(
    by_user: Annotated[str | None, typer.Option("--user", help="Only what this user did.")] = None,
    connector: Annotated[str | None, typer.Option(metavar="KEY", help="Only on this connector.")] = None,
    tool: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only of this tool, with or without its key/.")
    ] = None,
    actions: Annotated[
        list[str] | None, typer.Option("--action", help="Such as key.create, or key for all of those. May be repeated.")
    ] = None,
    outcomes: Annotated[
        list[str] | None, typer.Option("--outcome", help="ok, error, or a code such as DENIED. May be repeated.")
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to show.")] = 50,
    data: Data = None,
    user: AsUser = None,
    as_json: Json = False,
) -> None:
    """List calls and changes, newest first. A member sees only their own.

    \b
    toolbay activity --tool crm/delete_contact --since 7d
    toolbay activity --connector crm --action connector
    toolbay activity --user ana@example.com --outcome error --limit 200 --json
    """
    wanted = {
        "user": by_user,
        "connection_key": connector,
        "tool_name": tool,
        "action": ",".join(actions or ()) or None,
        "outcome": ",".join(outcomes or ()) or None,
        "since": _when(since),
        "until": _when(until),
    }
    with open_target(data, user) as target:
        entries = list(islice(target.client.activity(**wanted), limit))
    if as_json:
        terminal.show_json({"activity": entries})
        return
    empty = f"Nothing fits. {_about_actions(actions or ())}" if any(wanted.values()) else "Nothing has happened yet."
    terminal.show_table(("When", "Who", "With", "Action", "Outcome", "ms", "On"), map(_entry_row, entries), empty=empty)
    if len(entries) == limit:
        terminal.note(f"These are the newest {limit:,}. Give --limit for more.")


@app.command()
def usage(
    by: Annotated[Literal["user", "connector", "tool", "day"], typer.Option(help="What a row is.")] = "day",
    since: Since = None,
    until: Until = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, in which no name can be a formula.")] = False,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Count calls, errors and time, over whole UTC days. Without dates, over the last 30.

    \b
    toolbay usage --by tool --since 7d
    toolbay usage --by user --since 2026-03-01 --until 2026-03-31 --csv
    """
    if as_csv and as_json:
        raise BadRequest("Give either --csv or --json, not both.")
    with open_target(data) as target:
        with target.working():
            report = target.client.usage(by, since=_when(since), until=_when(until))
        if report["countedUntil"] and target.folder:  # the count has just caught up
            report = target.client.usage(by, since=report["since"], until=report["until"])
    if as_json:
        terminal.show_json(report)
    else:
        _show_usage(report, by, as_csv=as_csv)
    if report["countedUntil"]:
        terminal.note(f"Calls after {terminal.moment(report['countedUntil'])} are not counted yet. Ask again shortly.")


def _when(given: str | None) -> str | None:
    if given and re.fullmatch(r"[0-9]+ ?[smhd]", given.strip()):
        return iso(max(0, time.time() - options.duration(given, "--since or --until")))
    return given


def _about_actions(given: Iterable[str]) -> str:
    from toolbay.domain.activity import Action

    known = {name for action in get_args(Action) for name in (action, action.partition(".")[0])}
    is_known = all(part.strip().lower().removesuffix(".*") in known for each in given for part in each.split(","))
    return "" if is_known else f"The actions: {', '.join(get_args(Action))}."


def _entry_row(entry: ActivityAnswer) -> tuple[object, ...]:
    """A gateway of the first release has fewer fields."""
    key_id, kind = entry.get("grantId") or entry["keyId"] or "", entry.get("keyKind")
    key = "dashboard" if kind in ("session", "link") else f"{entry.get('keyName') or ''} {key_id and '…'}{key_id[-6:]}"
    label, owner = entry.get("accountLabel"), entry.get("owner")
    account = entry["accountId"] if label is None else f"account {label!r}"
    on = [entry["connectionKey"], entry["subject"], account, owner not in (None, entry["user"]) and f"of {owner}"]
    is_new = entry["action"].endswith((".create", ".approve"))
    changes = "; ".join(terminal.change(each, is_new=is_new) for each in entry.get("changes", ()))
    return (
        terminal.moment(entry["at"]),
        entry["user"] + (f" (by {entry['actedBy']})" if entry["actedBy"] else ""),
        key,
        entry["action"],
        entry["outcome"],
        entry["durationMs"],
        " ".join(str(part) for part in (*on, changes and f"({changes})") if part),
    )


def _show_usage(report: UsageAnswer, by: str, *, as_csv: bool) -> None:
    found = report["rows"] if by == "day" else sorted(report["rows"], key=lambda row: -row["calls"])
    if as_csv:
        terminal.show_csv(list(UsageRow.__annotations__), [list(row.values()) for row in found])
        return
    rows = [(row["calls"], row["errors"], row["averageMs"], row["maxMs"], row["name"]) for row in found]
    days = f"from {report['since']} to {report['until']}, UTC"
    terminal.show_table(("Calls", "Errors", "Average ms", "Longest ms", by.title()), rows, empty=f"No calls {days}.")
    if rows:
        terminal.note(f"{terminal.count(sum(row['calls'] for row in found), 'call')} {days}.")
