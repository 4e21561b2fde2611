"""A stored index is used for as long as its format is the program's. So whatever changes an index must raise that."""

from hashlib import sha256

import numpy as np
import pytest

from tests.parts.small_catalog import TopicEncoder, document
from toolbay.domain.connectors import Connector
from toolbay.domain.snapshots import take_snapshot
from toolbay.domain.tool_table import TOOL_TABLE_FORMAT, ConnectorTools, ToolTable
from toolbay.search.build import build_index
from toolbay.search.english import STOP_WORDS, SYNONYMS
from toolbay.search.index import INDEX_FORMAT, POSTING
from toolbay.search.vectors import VECTORS_FORMAT, embed

HOW_TO_MEND = "Raise the format, so that stored ones are built again. Then add its fingerprint, and keep the others."

SCHEMA = {"properties": {"pageSize": {"description": "Rows a page.", "enum": ["small", "large"]}}}
DOCUMENTS = [
    document("pull_request_comment", "Comments on a pull request. Needs its key vault.", "git-hub", "GitHub", "Reply"),
    document("getKeyvaultURLs", "Lists the running vault's keys, by key.", schema=SCHEMA),
    document("天气", "查询天气 in Tromsø, at the café", key="zh"),
    # Each word of the lists has a row, so that moving one to another line shows too.
    *(document(word, word) for word in sorted({*STOP_WORDS, *(word for line in SYNONYMS for word in line)})),
]
WITH_EXAMPLES = [
    document(
        "convert", "Converts.", examples=("Read my PDF", "extract its text"), connector_description="Office files."
    ),
    *DOCUMENTS[:3],
]


def fingerprint(state):
    return sha256(repr(state).encode()).hexdigest()[:16]


@pytest.mark.parametrize(
    ("documents", "known"), [(DOCUMENTS, {4: "baa4beaddd3fbde8"}), (WITH_EXAMPLES, {4: "b5aafc7efda483de"})]
)
def test_the_index_is_what_its_format_says(documents, known):
    state = build_index(documents).state
    postings = np.frombuffer(state["postings"], POSTING)
    # A logarithm's last bit may differ between machines.
    rounded = [postings["row"].tolist(), postings["impact"].astype(np.float16).tolist()]
    assert fingerprint(state | {"postings": rounded}) == known.get(INDEX_FORMAT), HOW_TO_MEND


@pytest.mark.parametrize(
    ("documents", "known"), [(DOCUMENTS[:3], {2: "0014cb1488058128"}), (WITH_EXAMPLES, {2: "ac732323b2317faa"})]
)
def test_the_vectors_are_what_their_format_says(documents, known):
    vectors = embed(documents, TopicEncoder(), None, lambda: True)
    assert fingerprint(vectors.state) == known.get(VECTORS_FORMAT), HOW_TO_MEND


def test_the_table_of_tools_is_what_its_format_says():
    tools = [{"name": "b", "description": "B.", "annotations": {"readOnlyHint": True}}, {"name": "a", "title": "A"}]
    snapshots = [take_snapshot(tools)[0], take_snapshot(tools[:1])[0]]
    source = ConnectorTools(Connector(key="crm", generation="g", display_name="CRM", provider_id="crm"))
    for snapshot in snapshots:
        source.add(snapshot)
    table = ToolTable.of([source])
    assert table.state.pop("destructive") == bytes(2)  # which a table of format 1 may lack
    assert fingerprint(table.state) == {1: "7cde1e4aed2e8f6d"}.get(TOOL_TABLE_FORMAT), HOW_TO_MEND
