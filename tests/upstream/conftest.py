import pytest

from toolbay.upstream.net.guard import Guard
from toolbay.upstream.upstreams import Upstreams


@pytest.fixture
def new_upstreams():
    """Each stands for another gateway process."""
    made = []

    def make(guard=None, *, long_running=True):
        made.append(Upstreams(guard or Guard("loopback"), long_running=long_running))
        return made[-1]

    yield make
    for client in made:
        client.close()


@pytest.fixture
def upstreams(new_upstreams):
    return new_upstreams()
