import pytest

from tests.parts.upstream import Upstream, tool


@pytest.fixture
def server():
    with Upstream([tool("a"), tool("b")]) as running:
        yield running


@pytest.fixture
def crm(admin, server):
    """The admin of a project that has the server as `crm`."""
    admin.add_server("crm", server)
    return admin
