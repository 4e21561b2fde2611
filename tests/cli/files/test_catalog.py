from pathlib import Path

import pytest

from toolbay_cli.files.entries import Listed
from toolbay_cli.files.servers import read_servers
from toolbay_cli.files.variables import InputSources

SAMPLES = Path(__file__).parent / "samples"
TOOLS = [{"name": "ping"}]


def test_a_catalog_gives_each_server_with_its_settings(read):
    servers = read(SAMPLES / "catalog.json")
    assert servers["chat"].settings == {"displayName": "Équipe Chat", "category": "communication"}
    assert [tool["name"] for tool in servers["billing"].source.tools] == ["refund_payment"]


@pytest.mark.parametrize("document", [{"tools": TOOLS}, {"jsonrpc": "2.0", "result": {"tools": TOOLS}}, TOOLS])
def test_a_saved_tool_list_is_named_after_its_file(written, document):
    assert written(document, "My CRM.json")["my-crm"].source == Listed(TOOLS)


def test_one_page_of_a_longer_list_is_noted(written):
    assert "more tools" in written({"tools": TOOLS, "nextCursor": "2"})["mcp"].notes[0]


def test_a_repeated_key_or_a_missing_field_fails_that_server_alone(tmp_path):
    path = tmp_path / "catalog.json"
    path.write_text('{"servers": [{"key": "a", "tools": []}, {"key": "a", "tools": []}, {"tools": []}, {"key": "b"}]}')
    first, *others = read_servers(path, InputSources({}, lambda question: None))
    assert first.server.source == Listed([])
    assert [entry.server.reason for entry in others] == [
        "An earlier server has the same key.",
        "key: Field required.",
        "tools: Field required.",
    ]
