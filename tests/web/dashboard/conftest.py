import pytest

from tests.parts.upstream import Upstream
from tests.web.dashboard.scene import TOOLS
from tests.web.dashboard.visitor import Visitor


@pytest.fixture
def boss(admin):
    """The admin, in the dashboard."""
    return Visitor.of(admin)


@pytest.fixture
def ada(admin):
    return admin.new_key("ada")


@pytest.fixture(scope="module")
def running_server():
    with Upstream() as server:
        yield server


@pytest.fixture
def crm(admin, running_server):
    """The server of a connector that takes tokens."""
    running_server.tools, running_server.results, running_server.status = TOOLS, {}, None
    running_server.calls.clear()
    admin.add_server("crm", running_server, auth="headers")
    return running_server
