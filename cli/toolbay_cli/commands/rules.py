"""`rules` and `access`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from toolbay.answers import RuleAnswer, RulesAnswer
from toolbay.domain.errors import BadRequest, Conflict, NotFound
from toolbay.domain.json_objects import json_object
from toolbay.domain.rules import Effect
from toolbay.domain.unique_keys import refusing_repeats
from toolbay_cli import options, terminal
from toolbay_cli.options import Data, Json
from toolbay_cli.target import open_target

app = options.group("rules", "Allow, deny or hold calls by tool, risk, group, user and arguments.")
top = typer.Typer()

_Number = Annotated[int, typer.Argument(min=1, help="As `toolbay rules` lists it.")]


def _repeated(flag: str, metavar: str, summary: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{summary} May be repeated.")


@app.command("list")
def list_(data: Data = None, as_json: Json = False) -> None:
    """List the rules, with how many tools each one matches. The first that applies to a call decides it.

    \b
    toolbay rules
    toolbay rules --json
    """
    with open_target(data) as target:
        _show(target.client.rules(), as_json=as_json)


@app.command()
def add(
    effect: Annotated[Effect, typer.Argument(help="What happens to a call that fits all that you give.")],
    tools: Annotated[list[str] | None, _repeated("--tool", "PATTERN", "Such as 'github/delete_*'.")] = None,
    risk: Annotated[list[str] | None, _repeated("--risk", "RISK", "read, write or delete.")] = None,
    groups: Annotated[list[str] | None, _repeated("--group", "GROUP", "Only for this group.")] = None,
    users: Annotated[list[str] | None, _repeated("--user", "USER", "Only for this user.")] = None,
    arguments: Annotated[str | None, typer.Option(metavar="JSON", help="A schema that the arguments meet.")] = None,
    approvers: Annotated[list[str] | None, _repeated("--approver", "GROUP", "May approve, as admins may.")] = None,
    reason: Annotated[str | None, typer.Option(help="Told to a caller whom it denies or holds.")] = None,
    at: Annotated[int | None, typer.Option(min=1, metavar="NUMBER", help="Its place. Left out, the last.")] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Add a rule.

    \b
    toolbay rules add deny --group contractors --risk write --risk delete
    toolbay rules add approve --tool billing/refund --approver finance
    """
    fields = {"effect": effect, "tools": tools, "risk": risk, "groups": groups, "users": users, "reason": reason}
    fields |= {"approvers": approvers} | ({} if arguments is None else {"arguments": _schema(arguments)})
    rule = cast("RuleAnswer", {name: value for name, value in fields.items() if value is not None})
    _change(data, lambda rules: rules.insert(min(at - 1, len(rules)) if at else len(rules), rule), as_json=as_json)


@app.command()
def move(
    number: _Number,
    to: Annotated[int, typer.Argument(min=1, help="Its new number.")],
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Move a rule to another place in the order.

    \b
    toolbay rules move 3 1
    """
    _change(data, lambda rules: rules.insert(min(to - 1, len(rules)), _take(rules, number)), as_json=as_json)


@app.command()
def remove(number: _Number, data: Data = None, as_json: Json = False) -> None:
    """Delete a rule. Those after it move up.

    \b
    toolbay rules remove 2
    """
    _change(data, lambda rules: _take(rules, number), as_json=as_json)


@app.command("set")
def set_(
    file: Annotated[Path, typer.Argument(help='JSON, YAML or TOML: {"rules": [...]}, or the list alone.')],
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Replace all the rules with a file's. One from `toolbay rules --json` is refused if they have changed since.

    \b
    toolbay rules set rules.yaml
    """
    from toolbay_cli.files.rules import read_rules

    rules, version = read_rules(file)
    with open_target(data) as target:
        try:
            _show(target.client.put_rules(rules, version=version), as_json=as_json)
        except BadRequest as error:
            raise BadRequest(f"{file}: {error}") from None
        except Conflict:
            raise Conflict(
                f"The rules have changed since {file} was written, so nothing was saved. "
                "Compare it with `toolbay rules`. To replace them all the same, delete its `version`."
            ) from None


@top.command()
def access(
    user: Annotated[str, typer.Argument(help="The user's name, compared exactly.")],
    tool: Annotated[str | None, typer.Argument(help="Its copy-paste name. Left out, every tool.")] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Say what a user can run, and which setting or rule decides it.

    \b
    toolbay access someone@example.com
    toolbay access someone@example.com billing/refund
    """
    with open_target(data) as target:
        found = [target.client.access(user, tool)] if tool else list(target.client.tools_access(user))
    if as_json:
        terminal.show_json(found[0] if tool else {"tools": found, "nextCursor": None})
    else:
        rows = [(each["name"], each["effect"], each["reason"]) for each in found]
        terminal.show_table(("Tool", "Effect", "Why"), rows, empty="The project has no tools yet.")


def _change(data: Path | None, edit: Callable[[list[RuleAnswer]], object], *, as_json: bool) -> None:
    with open_target(data) as target:
        saved = target.client.rules()
        edit(saved["rules"])
        _show(target.client.put_rules(saved["rules"], version=saved["version"]), as_json=as_json)


def _take(rules: list[RuleAnswer], number: int) -> RuleAnswer:
    if number > len(rules):
        raise NotFound(f"There is no rule {number}, as the project has {terminal.count(len(rules), 'rule')}.")
    return rules.pop(number - 1)


def _schema(text: str) -> Any:
    return json_object(text or " ", "--arguments", object_pairs_hook=refusing_repeats("--arguments"))


def _show(saved: RulesAnswer, *, as_json: bool) -> None:
    if as_json:
        terminal.show_json(saved)
        return
    rows = [
        (number, rule["effect"], count, _conditions(rule))
        for number, (rule, count) in enumerate(zip(saved["rules"], saved["toolCounts"], strict=True), start=1)
    ]
    terminal.show_table(("Rule", "Effect", "Tools", "When"), rows, empty="There are no rules, so none denies a call.")
    for warning in saved["warnings"]:
        terminal.note(f"Warning: {warning}")


def _conditions(rule: RuleAnswer) -> dict[str, object] | str:
    shown = {name: value for name, value in rule.items() if name != "effect"}
    if "arguments" in rule:
        shown["arguments"] = json.dumps(rule["arguments"], ensure_ascii=False)
    return shown or "always"
