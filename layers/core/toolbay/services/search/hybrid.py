"""Hybrid ranking, when both the model and the vectors of the published index are ready."""

import time
from collections.abc import Callable
from functools import partial

from toolbay.domain.errors import Unavailable
from toolbay.domain.jobs import EmbedTools
from toolbay.domain.views import ViewInputs
from toolbay.search import hybrid
from toolbay.search.index import Scope
from toolbay.search.ranking import Ranking
from toolbay.search.vectors import VECTORS_FORMAT, Vectors
from toolbay.services.catalog import published
from toolbay.services.catalog.published import LoadedIndex
from toolbay.services.gateway import Gateway
from toolbay.services.jobs import follow_up

_REMINDER_SECONDS = 60


def hybrid_ranker(
    gateway: Gateway, inputs: ViewInputs, loaded: LoadedIndex
) -> Callable[[str, Scope, int, int], Ranking] | None:
    """Return the hybrid ranking function, or None if the model or the vectors are not ready."""
    embedding, project_id = inputs.embedding, inputs.project.id
    if not (embedding and embedding.complete and embedding.index == loaded.digest):
        return None
    if (encoder := gateway.encoder()) is None:
        return None
    if encoder.identity != embedding.model:
        _ask_for_new_vectors(gateway, project_id)
        return None
    try:
        digest, vectors = published.or_last_good(gateway, ("vectors", project_id), embedding.vectors, _load)
    except Unavailable:
        return None
    return partial(hybrid.rank, loaded.index, vectors, encoder) if digest == embedding.vectors else None


def _load(gateway: Gateway, project_id: str, digest: str) -> tuple[tuple[str, Vectors], int]:
    state, size = gateway.archive(project_id).index_state(digest, VECTORS_FORMAT)
    return (digest, Vectors(state)), size


def _ask_for_new_vectors(gateway: Gateway, project_id: str) -> None:
    place, period = ("other-model", project_id), time.monotonic() // _REMINDER_SECONDS
    if not gateway.cache.has(place, period):
        gateway.cache.mark(place, period)
        follow_up(gateway, EmbedTools(project_id))
