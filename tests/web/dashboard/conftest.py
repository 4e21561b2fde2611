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
def slow_crm(crm):
    """Slow enough that a page shows a state before it is over."""
    crm.latency = 0.4
    return crm


@pytest.fixture
def url(bay):
    with bay.serving() as served:
        yield served


@pytest.fixture
def crm(admin, running_server):
    """The server of a connector that takes tokens."""
    running_server.tools, running_server.results, running_server.status = TOOLS, {}, None
    running_server.accepts, running_server.latency, running_server.tools_for = None, 0, {}
    running_server.calls.clear()
    admin.add_server("crm", running_server, auth="headers")
    return running_server
