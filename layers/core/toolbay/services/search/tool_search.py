"""Tool search, in its four modes. It reads only the published index and the caller's view."""

from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from toolbay.domain import names
from toolbay.domain.errors import BadRequest
from toolbay.domain.keys import Caller
from toolbay.domain.publication import RankingMethod
from toolbay.domain.tools import JsonObject
from toolbay.domain.views import ConnectorView, View, ViewInputs
from toolbay.search import bm25
from toolbay.search.index import Scope
from toolbay.services.catalog import published
from toolbay.services.catalog.published import LoadedIndex
from toolbay.services.catalog.view_inputs import inputs_of
from toolbay.services.catalog.views import tool_at, view_over
from toolbay.services.gateway import Gateway

_HOW_TO_TURN_ON = (
    "ranking=hybrid needs semantic search, which is off. On AWS, deploy with an EmbeddingModel. "
    "Locally, install Toolbay's `semantic` extra and do not set TOOLBAY_SEMANTIC=off. Or use ranking=bm25."
)
_PAST_EVERYTHING = 10**9  # an offset may be any number, but slices take only those that fit a machine word


class Search(NamedTuple):
    query: str = ""
    namespace: str = ""
    limit: int = 10
    offset: int = 0
    with_schema: bool = False
    ranking: RankingMethod = "bm25"


class Hit(NamedTuple):
    owner: ConnectorView
    name: str
    description: str
    is_read_only: bool
    score: float
    input_schema: JsonObject | None = None


@dataclass(slots=True)
class Found:
    view: View
    total: int
    tools: list[Hit]
    connectors: list[ConnectorView] | None = None  # set when the answer is the index of connectors
    ranking: RankingMethod = "bm25"


def best_method(gateway: Gateway) -> RankingMethod:
    return "hybrid" if gateway.model else "bm25"


def search(gateway: Gateway, caller: Caller, asked: Search) -> Found:
    offset = min(asked.offset, _PAST_EVERYTHING)
    asked = asked._replace(query=asked.query.strip(), namespace=asked.namespace.strip().lower(), offset=offset)
    inputs, own = inputs_of(gateway, caller)
    loaded = published.index_of(gateway, caller.project_id, inputs.publication) if inputs.publication else None
    view = view_over(gateway, caller, inputs, own, loaded.tool_table if loaded else published.EMPTY_TOOL_TABLE)
    _check(gateway, view, asked)
    if not asked.query and not asked.namespace:
        usable = [each for each in view.connectors.values() if each.rows]
        return Found(view, len(usable), [], usable[asked.offset : asked.offset + asked.limit])
    if loaded is None:
        return Found(view, 0, [])
    if asked.with_schema:
        return _one_with_schema(gateway, view, loaded, asked)
    if not asked.query:
        return _enumerate(view, loaded, asked)
    return _rank(gateway, inputs, view, loaded, _scope(gateway, view, loaded, asked.namespace), asked)


def _check(gateway: Gateway, view: View, asked: Search) -> None:
    if asked.ranking == "hybrid" and gateway.model is None:
        raise BadRequest(_HOW_TO_TURN_ON)
    if not asked.with_schema:
        return
    if not asked.namespace:
        raise BadRequest("includeInputSchema needs a namespace. Give the tool's connectionKey as that.")
    if asked.namespace not in view.connectors and view.in_namespace(asked.namespace):
        raise BadRequest("includeInputSchema needs a namespace that is one connectionKey, not a providerId.")
    if not asked.query:
        raise BadRequest("includeInputSchema needs a query that is the exact name of one tool.")


def _rank(gateway: Gateway, inputs: ViewInputs, view: View, loaded: LoadedIndex, scope: Scope, asked: Search) -> Found:
    ranker = None
    if asked.ranking == "hybrid":
        from toolbay.services.search.hybrid import hybrid_ranker  # a cold start for BM25 does without it

        ranker = hybrid_ranker(gateway, inputs, loaded)
    if ranker:
        total, ranked = ranker(asked.query, scope, asked.limit, asked.offset)
    else:
        total, ranked = bm25.rank(loaded.index, asked.query, scope, asked.limit, asked.offset)
    hits = [_hit(view, loaded, row, score) for row, score in ranked]
    return Found(view, total, hits, ranking="hybrid" if ranker else "bm25")


def _scope(gateway: Gateway, view: View, loaded: LoadedIndex, namespace: str) -> Scope:
    """A scope has a number for every tool of the project, so only the shared view's are cached."""

    def make() -> tuple[Scope, int]:
        scope = loaded.index.scope(each.rows for each in shared.in_namespace(namespace or None))
        return scope, scope.nbytes

    shared = view.shared
    named = view.in_namespace(namespace) if namespace else []
    # Unknown namespaces share a place, or made-up ones could push everything else out of the cache.
    known = namespace if named or not namespace else None
    scope = gateway.cache.get(("scope", view.project.id, view.access, known), (shared, loaded), make)
    own = view.own.keys() & {each.connector.key for each in named} if namespace else view.own
    if not own:
        return scope
    return scope.replacing((shared.connectors[key].rows for key in own), (view.own[key].rows for key in own))


def _enumerate(view: View, loaded: LoadedIndex, asked: Search) -> Found:
    rows = [each.rows for each in view.in_namespace(asked.namespace)]
    page = islice(chain.from_iterable(rows), asked.offset, asked.offset + asked.limit)
    return Found(view, sum(map(len, rows)), [_hit(view, loaded, row, 0) for row in page])


def _one_with_schema(gateway: Gateway, view: View, loaded: LoadedIndex, asked: Search) -> Found:
    owner = view.connectors.get(asked.namespace)
    row = _row_by_any_name(view, owner, asked.query) if owner else None
    if row is None and asked.namespace == names.key_part(asked.query):  # an MCP name has only the start of a long key
        rows = (view.row_named(each, each.rows, asked.query) for each in view.named_by(asked.query))
        row = next((each for each in rows if each is not None), None)
    if row is None:
        return Found(view, 0, [])
    hit = _hit(view, loaded, row, 1)._replace(input_schema=tool_at(gateway, view, row).input_schema)
    return Found(view, 1, [hit][asked.offset :])


def _row_by_any_name(view: View, owner: ConnectorView, name: str) -> int | None:
    row = view.row_named(owner, owner.rows, names.copy_paste_name(owner.connector.key, name))
    return view.row_named(owner, owner.rows, name) if row is None else row


def _hit(view: View, loaded: LoadedIndex, row: int, score: float) -> Hit:
    owner = view.owner_of(row)
    return Hit(owner, view.tool_table.names[row], loaded.index.description(row), owner.policy.is_read_only(row), score)
