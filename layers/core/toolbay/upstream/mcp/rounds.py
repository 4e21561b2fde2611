"""A request that a current server may answer with `input_required`: to ask the caller something, or to be repeated."""

import asyncio

from toolbay.domain.questions import Exchange
from toolbay.domain.tools import JsonObject
from toolbay.upstream.errors import UpstreamError
from toolbay.upstream.mcp.connection import Connection
from toolbay.upstream.mcp.failures import details
from toolbay.upstream.mcp.server_requests import ELICITATION, QUESTIONS_OFF, read_question
from toolbay.upstream.targets import Dialogue

_MOST_ROUNDS = 10
_MOST_QUESTIONS = 20
_ROUND_PAUSE_SECONDS = 0.05


async def request(
    connection: Connection, method: str, params: JsonObject, headers: dict[str, str], dialogue: Dialogue
) -> JsonObject | Exchange:
    state = _resuming(dialogue.answered) if dialogue.answered else {}
    if trace := dialogue.trace_fields:
        params, headers = params | {"_meta": trace}, headers | trace
    for round_number in range(_MOST_ROUNDS):
        raw = await connection.request(method, params | state, headers, listener=dialogue.listener)
        if raw.get("resultType") != "input_required":
            return raw
        own_state = given if isinstance(given := raw.get("requestState"), str) else None
        if raw.get("inputRequests") or own_state is None:
            return Exchange(_questions(connection, raw.get("inputRequests")), own_state)
        state = {"requestState": own_state}  # the server only wants to be asked again
        del raw  # or two answers would be in memory at once
        await asyncio.sleep(_ROUND_PAUSE_SECONDS * round_number)
    raise UpstreamError(f"The tool had not finished after being asked {_MOST_ROUNDS} times to go on.")


def _resuming(exchange: Exchange) -> JsonObject:
    state = {} if exchange.request_state is None else {"requestState": exchange.request_state}
    return {"inputResponses": exchange.answers, **state}


def _questions(connection: Connection, requests: object) -> dict[str, JsonObject]:
    given = requests if isinstance(requests, dict) and len(requests) <= _MOST_QUESTIONS else {}
    questions = {
        key: question
        for key, each in given.items()
        if isinstance(each, dict) and each.get("method") == ELICITATION
        if (question := read_question(each.get("params"), connection.redactor))
    }
    are_all_forms = given and len(questions) == len(given)
    if are_all_forms and connection.takes_questions:
        return questions
    why = QUESTIONS_OFF if are_all_forms else "The gateway passes on only questions that a form can answer."
    raise UpstreamError(f"The tool asked for more input. {why}{details(requests, connection.redactor)}")
