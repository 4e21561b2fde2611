"""`toolbay_result`: waiting for a stored call, and reading part of a stored result.

No answer is longer than the project's `resultCharacters`.
"""

import time

from pydantic import Field
from pydantic_core import to_json

from toolbay.domain import limits
from toolbay.domain.budgets.metered_jmespath import select
from toolbay.domain.errors import BadRequest, NotFound
from toolbay.domain.excerpts import CUT
from toolbay.domain.result_text import ResultText
from toolbay.domain.results import ToolResult, text_block
from toolbay.domain.stored_calls import ID_PREFIX
from toolbay.domain.tools import JsonObject
from toolbay.services.calls import kept_results
from toolbay.services.calls.large_results import fit_context, result_characters
from toolbay.services.calls.run import CallAnswer
from toolbay.services.stored_calls import NO_SUCH_CALL
from toolbay.services.waiting import audience, follow
from toolbay.web.calls import pick_up
from toolbay.web.mcp import leniency
from toolbay.web.mcp.tool_set import READ_ONLY_CLOSED_WORLD, gateway_tool, schema_of
from toolbay.web.requests import Request
from toolbay.web.wire import Query, parse

_NOTE_CHARACTERS = 250
_MOST_MATCHES = 10_000
_CONTEXT_CHARACTERS = 150  # on each side of a match


class ResultArguments(Query, extra="forbid"):
    id: str = Field(max_length=300, description="As the cut result or PENDING call gave it.")
    offset: int = Field(0, ge=0, description="Read on from this character.")
    find: str = Field("", max_length=300, description="Plain text, in any letter case. Gives each match in context.")
    select: str = Field(
        "", max_length=1000, description="JMESPath, for a JSON result, as in items[?state=='open'].title"
    )


@gateway_tool(
    name="toolbay_result",
    title="Get a result",
    description=(
        "Wait for the result of a PENDING call: give only its `id`. Or read more of a result that was cut, without "
        "running its tool again: add one of `find`, `select` or `offset`. The first two cost far less than reading all."
    ),
    inputSchema=schema_of(ResultArguments, offset=None),
    annotations=READ_ONLY_CLOSED_WORLD,
)
def read_result(request: Request, arguments: JsonObject) -> ToolResult:
    has_selector = not arguments.keys().isdisjoint(("offset", "find", "select"))
    asked = parse(
        ResultArguments,
        leniency.drop_unknown_arguments(ResultArguments.model_fields, arguments, is_complete=has_selector),
    )
    if sum(map(bool, (asked.offset, asked.find, asked.select))) > 1:
        raise BadRequest("Give only one of offset, find and select.")
    result_id = asked.id.strip().rpartition("/")[2]  # the other endpoints give a URL that ends in it
    try:
        if result_id.startswith(ID_PREFIX):
            answer = _wait_for(request, result_id)
            if not (asked.offset or asked.find or asked.select):
                return fit_context(request.gateway, request.caller, request.site, answer.result, answer)
            whole = ResultText.of(answer.result)
        else:
            whole = ResultText.of(kept_results.load(request.gateway, request.caller, result_id))
    except NotFound as error:
        return ToolResult([text_block(f"{error.code}: {error}")], is_error=True)
    room = result_characters(request.gateway, request.caller) - _NOTE_CHARACTERS
    if asked.find:
        return ToolResult([text_block(_matches(whole, asked.find, room))])
    if asked.select:
        return ToolResult([text_block(_selection(whole, asked.select, room))])
    return ToolResult(list(map(text_block, _page(whole.text, asked.offset, room))))


def _wait_for(request: Request, call_id: str) -> CallAnswer:
    gateway, caller, deadline = request.gateway, request.caller, time.monotonic() + limits.WAIT_SECONDS
    call = audience.find_call(gateway, caller, call_id)
    if call.maker.user != caller.user:
        raise NotFound(NO_SUCH_CALL)
    wait = follow.while_running if request.resumes else follow.until_end_or_question
    return pick_up(request, wait(gateway, caller, call, deadline))


def _page(text: str, start: int, room: int) -> list[str]:
    if start >= len(text):
        return [f"[Nothing is there: the result has {len(text):,} characters.]"]
    end = min(start + room, len(text))
    onward = f'Read on with "offset": {end}.' if end < len(text) else "That is its end."
    return [text[start:end], f"[Characters {start:,} to {end:,} of {len(text):,}. {onward}]"]


def _matches(whole: ResultText, wanted: str, room: int) -> str:
    starts = whole.find(wanted, _MOST_MATCHES + 1)
    if not starts:
        return f"[No match in its {len(whole.text):,} characters. `find` takes plain text, not a pattern.]"
    passages, covered, shown = [], 0, 0
    for start in starts:
        if start + len(wanted) > covered:
            begin, covered = _around(whole.text, start, start + len(wanted))
            passage = f"[At offset {begin}]\n{_marked(whole.text, begin, covered)}"
            if (room := room - len(passage) - 1) < 0:
                break
            passages.append(passage)
        shown += 1
    count = f"over {_MOST_MATCHES:,}" if len(starts) > _MOST_MATCHES else f"{len(starts):,}"
    rest = f" These are the first {shown:,}. Find a longer text to narrow them." if shown < len(starts) else ""
    return "\n".join([f"[Matches: {count}.{rest}]", *passages])


def _around(text: str, start: int, end: int) -> tuple[int, int]:
    """Whole lines, as far as they fit."""
    begin, finish = max(0, start - _CONTEXT_CHARACTERS), min(len(text), end + _CONTEXT_CHARACTERS)
    if begin and (line_end := text.find("\n", begin - 1, start)) >= 0:
        begin = line_end + 1
    if finish < len(text) and (line_end := text.rfind("\n", end, finish + 1)) >= 0:
        finish = line_end
    return begin, finish


def _marked(text: str, begin: int, end: int) -> str:
    """With a mark at each side that is in the middle of a line."""
    before, after = (
        "" if each in ("", "\n") else CUT for each in (text[max(0, begin - 1) : begin], text[end : end + 1])
    )
    return before + text[begin:end] + after


def _selection(whole: ResultText, expression: str, room: int) -> str:
    if whole.data is None:
        raise BadRequest("select needs JSON, and this result is not, or is too large to parse. Use find or offset.")
    if (found := select(expression, whole.data)) is None:
        return f"null\n[Its JSON: {whole.outline(min(room, 1000))}]"
    text = to_json(found).decode()
    if len(text) <= room:
        return text
    return f"{text[:room]}\n[Cut: the selection has {len(text):,} characters. Select fewer fields, or a slice: [0:20]]"
