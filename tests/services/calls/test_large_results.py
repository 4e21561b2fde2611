import pytest

from tests.parts.upstream import Upstream, text, tool
from toolbay.domain.errors import Unavailable
from toolbay.domain.limits import MIB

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
