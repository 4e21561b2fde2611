import pytest

from tests.services.oauth_server.parties import Browser, Client


@pytest.fixture
def ada(admin):
    return admin.new_key("ada")


@pytest.fixture
def browser(ada):
    return Browser.of(ada)


@pytest.fixture
def client(bay):
    return Client.registered(bay)
