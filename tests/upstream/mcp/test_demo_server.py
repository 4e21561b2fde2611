import sys
from pathlib import Path

import pytest

from tests.parts.programs import free_port, serving
from tests.upstream.targets import call, target
from toolbay.upstream.errors import CredentialRejected

DEMO = Path(__file__).parents[3] / "examples/demo/server.py"


def test_the_demo_server_keeps_a_notebook_for_each_token(upstreams):
    port = free_port()
    with serving(port, sys.executable, str(DEMO), "--port", str(port)) as origin:
        work, home, stranger = (
            target(f"{origin}/mcp", identity=name, secrets={"Authorization": f"Bearer demo-token-{name}"})
            for name in ("work", "home", "stranger")
        )
        assert upstreams.list_tools(work, 10).warnings == []
        call(upstreams, work, "create_note", {"title": "Idea", "text": "Less."})
        assert call(upstreams, work, "read_note", {"title": "Idea"}).structured == {"title": "Idea", "text": "Less."}
        assert call(upstreams, home, "read_note", {"title": "Idea"}).is_error
        with pytest.raises(CredentialRejected):
            upstreams.list_tools(stranger, 10)
