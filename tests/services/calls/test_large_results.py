import pytest

from tests.parts.upstream import Upstream, text, tool
from toolbay.domain.errors import Unavailable
from toolbay.domain.limits import MIB
from toolbay.services.calls import run

LARGE = text("It begins. " + "x" * 2 * MIB, structuredContent={})


def failing(step, once):
    def tap(name, go_on):
        if name == step and once():
            raise Unavailable("The disk is full.")
        return go_on()

    return tap


@pytest.mark.parametrize("step", ["blobs.put", "table.write"])
def test_a_result_that_cannot_be_stored_gives_its_beginning_and_the_cause(bay, admin, step):
    with Upstream([tool("dump")], results={"dump": LARGE}) as server:
        admin.add_server("db", server)
        broken = admin.on(bay.another_process(failing(step, once=lambda: server.calls)))
        answer = broken.call("db/dump")
        over_mcp = broken.mcp_call("toolbay_call", {"name": "db/dump"})
    assert answer["ok"]
    assert "resultUrl" not in answer
    beginning, note = (block["text"] for block in answer["content"])
    assert beginning.startswith("It begins. xxx")
    assert note.startswith("The tool ran")
    assert note.endswith("could not be stored: The disk is full.")
    assert over_mcp["content"] == answer["content"]
    assert len(server.calls) == 2


def test_a_cut_result_is_no_success_for_a_tool_with_an_output_schema(bay, admin):
    with Upstream([tool("dump", outputSchema={"type": "object"})], results={"dump": LARGE}) as server:
        admin.add_server("db", server)
        answer = admin.on(bay.another_process(failing("blobs.put", once=lambda: server.calls))).mcp_call("db_dump")
    assert answer["isError"]
    assert "The disk is full" in answer["content"][1]["text"]


def test_the_accounts_of_one_call_share_one_budget(admin, monkeypatch):
    monkeypatch.setattr(run, "EVERY_ACCOUNT_MEMORY_BYTES", MIB)
    results = {"dump": {"content": [], "structuredContent": {"rows": [{}] * 3_000}}}
    with Upstream([tool("dump", read_only=True)], results=results) as server:
        admin.add_server("db", server, auth="headers")
        for label in "abc":
            admin.add_account("db", label)
        answers = admin.call("db/dump", account="*")["structuredContent"]["results"]
        assert all(admin.call("db/dump", account=label)["ok"] for label in "abc")
    assert sorted(each["ok"] for each in answers) == [False, False, True]
    assert all("The tool ran" in each["message"] for each in answers if not each["ok"])
