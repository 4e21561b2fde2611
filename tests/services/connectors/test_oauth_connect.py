"""OAuth accounts, against a real authorization server."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx2
import pytest
from starlette.responses import Response

from tests.parts.gateway import CONNECTORS, SITE
from tests.parts.oauth import AuthorizationServer, protected_upstream, sign_in
from tests.parts.upstream import Upstream, text, tool
from tests.services.connectors.browser import HERE, Browser, query, travel
from toolbay.domain import limits
from toolbay.domain.errors import Conflict, Forbidden, NotFound
from toolbay.domain.ids import new_id
from toolbay.domain.site import Site
from toolbay.domain.upstream_grants import Grantee
from toolbay.providers.catalog import providers
from toolbay.services.connectors import account_health, oauth_connect
from toolbay.services.connectors.oauth_connect import SignInFailed
from toolbay.services.credentials import upstream_grants
from toolbay.storage.layout import Layout
from toolbay.upstream.net.guard import Guard
from toolbay.upstream.oauth import sign_in as upstream_sign_in

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def running_authority():
    with AuthorizationServer() as authority:
        yield authority


@pytest.fixture
def authority(running_authority):
    running_authority.set(accessSeconds=3600, down=False, refreshes=0, revocations=0, registrations=0)
    return running_authority


@pytest.fixture
def server(authority):
    with protected_upstream(authority, [tool("whoami")]) as server:
        yield server


@pytest.fixture
def ada(admin, server):
    admin.add_server("crm", server, auth="oauth")
    return Browser(admin.new_key("ada"))


def stored_grants(person):
    return person.bay.gateway.records.values(Layout(person.project_id).upstream_grants)


def test_a_person_returns_from_signing_in_to_working_tools(any_bay, authority, server):
    admin = any_bay.new_project()
    admin.add_server("crm", server, auth="oauth")
    ada = Browser(admin.new_key("ada"))
    url = ada.begin()
    assert (query(url)["resource"], query(url)["code_challenge_method"]) == (server.url, "S256")
    assert ada.person.listed("crm")["status"] == "needs_account"
    assert ada.finish(sign_in(url, "ada@work.test")).has_tools
    assert ada.person.names("whoami") == ["crm/whoami"]
    assert authority.login_of(ada.token(), server.url) == "ada@work.test"
    assert admin.listed("crm")["accountCount"] == 0


def test_no_token_is_stored_in_the_clear(ada, tmp_path):
    ada.connect()
    files = [file for file in (tmp_path / "data").rglob("*") if file.is_file()]
    assert not [file for file in files if ada.token().encode() in file.read_bytes()]


def test_a_second_account_from_the_same_browser_can_be_another_persons(ada, authority):
    with httpx2.Client(trust_env=False) as cookies:
        for login in ("ada@work.test", "ada@home.test"):
            ada.finish(sign_in(ada.begin(), login, browser=cookies))
    assert ada.labels == ["Account 1", "Account 2"]
    assert [authority.login_of(ada.token(account=label)) for label in ada.labels] == ["ada@work.test", "ada@home.test"]


def test_an_account_is_named_after_who_signed_in_unless_it_is_given_a_label(ada, admin):
    admin.patch(f"{CONNECTORS}/crm", {"oauth": {"scopes": ["mcp", "openid", "email"]}}).ok()
    ada.connect(), ada.connect(), ada.connect(label=" Work ")
    assert ada.labels == ["ada@work.test", "ada@work.test 2", "Work"]


def test_a_foreign_callback_connects_nothing_and_spoils_nothing(ada, admin, bay):
    callback = sign_in(ada.begin(), "ada@work.test")
    assert Browser(admin.new_key("bob")).refusal(callback) == "other_user"
    assert Browser(ada.person).refusal(callback) == "other_browser"
    assert Browser(bay.new_project()).refusal(callback) == "unknown"
    assert ada.refusal(callback.partition("?")[0]) == "unknown"
    assert not stored_grants(admin)
    assert ada.finish(callback).has_tools


def test_a_callback_works_once_even_in_a_race(ada):
    def attempt(_):
        try:
            return ada.finish(callback).has_tools
        except SignInFailed as failure:
            return failure.reason

    callback = sign_in(ada.begin(), "ada@work.test")
    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(attempt, range(4)), key=str) == [True, "replayed", "replayed", "replayed"]
    assert ada.token()
    assert len(ada.labels) == 1


def test_a_late_callback_has_expired(ada, monkeypatch):
    callback = sign_in(ada.begin(), "ada@work.test")
    travel(monkeypatch, 21 * 60)
    assert ada.refusal(callback) == "expired"


@pytest.mark.parametrize(
    ("login", "tamper", "reason"),
    [
        (None, ("", ""), "denied"),
        ("eve", ("code=", "code=x"), "service_error"),
        ("eve", ("iss=", "iss=x"), "service_error"),
        ("eve", ("/oauth/", "/oauth/x"), "service_error"),
    ],
)
def test_a_failed_sign_in_leaves_the_account_alone(ada, authority, login, tamper, reason):
    account = ada.connect()
    assert ada.refusal(sign_in(ada.begin(account_id=account.id), login).replace(*tamper)) == reason
    assert authority.login_of(ada.token()) == "ada@work.test"
    assert len(stored_grants(ada.person)) == 1


def test_a_connector_that_moved_during_the_sign_in_gets_no_account(ada, admin, server):
    callback = sign_in(ada.begin(), "ada@work.test")
    admin.patch(f"{CONNECTORS}/crm", {"url": f"{server.origin}/elsewhere"}).ok()
    assert ada.refusal(callback) == "changed"
    assert not stored_grants(admin)


def test_a_grant_that_finds_no_room_is_given_back(ada, authority, monkeypatch):
    monkeypatch.setattr(limits, "ACCOUNTS_PER_CONNECTOR", 1)
    callback = sign_in(ada.begin(), "ada@home.test")
    ada.connect()
    assert ada.refusal(callback) == "changed"
    assert (authority.revocations, len(stored_grants(ada.person))) == (1, 1)
    with pytest.raises(Conflict, match="at most"):
        ada.begin()


def test_only_those_who_may_change_an_account_may_sign_in_to_it(ada, admin):
    own, shared = ada.connect(), Browser(admin).connect(shared=True)
    for person, options, error in [
        (ada.person, {"shared": True}, Forbidden),
        (ada.person, {"account_id": shared.id}, Forbidden),
        (admin, {"account_id": own.id}, Forbidden),
        (admin.new_key("bob"), {"account_id": own.id}, NotFound),
        (admin.new_key("eve", readOnly=True), {}, Forbidden),
    ]:
        with pytest.raises(error):
            Browser(person).begin(**options)


@pytest.mark.parametrize("processes", [1, 2])
def test_twenty_concurrent_calls_on_an_expired_token_make_one_refresh(ada, bay, authority, monkeypatch, processes):
    ada.connect()
    people = [ada.person.on(bay.another_process()) for _ in range(processes)]
    old = ada.token()
    authority.set(accessSeconds=3 * 3600)
    travel(monkeypatch, 3601)
    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(lambda number: people[number % processes].call("crm/whoami"), range(20)))
    (new,) = {answer["structuredContent"]["credential"] for answer in answers}
    assert new != old
    assert authority.refreshes == 1


def test_calls_whose_token_is_rejected_make_one_refresh_and_each_runs_once(ada, bay, authority, server):
    ada.connect()
    people = [ada.person, ada.person.on(bay.another_process())]
    authority.reject(ada.token())
    with ThreadPoolExecutor(20) as threads:
        answers = list(threads.map(lambda number: people[number % 2].call("crm/whoami"), range(20)))
    assert all(answer["ok"] for answer in answers)
    assert (authority.refreshes, len(server.calls)) == (1, 21)


@pytest.mark.parametrize("revision", ["legacy", "sse"])
def test_an_older_server_keeps_its_session_through_a_refresh(admin, authority, revision):
    with protected_upstream(authority, [tool("whoami")], revision=revision) as server:
        admin.add_server("crm", server, auth="oauth")
        browser = Browser(admin)
        browser.connect()
        authority.reject(browser.token())
        handshakes = server.methods.count("initialize")
        assert authority.login_of(browser.token())
        assert (authority.refreshes, server.methods.count("initialize")) == (1, handshakes)


def test_an_outage_of_the_authorization_server_keeps_the_credential(ada, authority, monkeypatch):
    ada.connect()
    authority.reject(ada.token())
    authority.set(down=True)
    assert "unavailable" in ada.person.call("crm/whoami")["message"]
    assert ada.person.listed("crm")["accountCount"] == 1
    authority.set(down=False)
    travel(monkeypatch, 10)
    assert ada.token()


def test_a_network_error_keeps_the_credential(admin):
    with Upstream([tool("whoami")]) as server:
        with AuthorizationServer() as gone:
            path = "/.well-known/oauth-protected-resource/mcp"
            server.documents[path] = {"resource": server.url, "authorization_servers": [gone.issuer]}
            server.documents[path]["scopes_supported"] = ["mcp"]
            admin.add_server("crm", server, auth="oauth")
            Browser(admin).connect()
        server.accepts = set()
        assert "unavailable" in admin.call("crm/whoami")["message"]
        server.accepts = None
        assert admin.call("crm/whoami")["ok"]


def test_a_server_that_rejects_every_token_does_not_end_the_sign_in(ada, authority, server):
    ada.connect()
    server.accepts = set()
    assert not ada.person.call("crm/whoami")["ok"]
    assert (authority.refreshes, ada.person.listed("crm")["accountCount"]) == (1, 1)


def test_a_call_that_needs_more_scopes_names_them(ada, server):
    ada.connect()
    server.fault = lambda _: Response(None, 403, {"www-authenticate": 'Bearer error="insufficient_scope", scope="pay"'})
    assert "(pay)" in ada.person.call("crm/whoami")["message"]
    assert ada.person.listed("crm")["accountCount"] == 1


def test_an_error_does_not_carry_the_access_token(ada, server):
    ada.connect()
    server.results["whoami"] = lambda call: text(f"{call.credential} has no seat", isError=True)
    assert ada.person.call("crm/whoami")["content"] == text("[redacted] has no seat")["content"]


@pytest.mark.parametrize("noticed_by", ["call", "refresh"])
def test_a_dead_grant_makes_the_account_inactive_until_it_signs_in_again(ada, admin, authority, noticed_by):
    work, _ = ada.connect(label="Work"), ada.connect("ada@home.test", label="Home")
    authority.withdraw("ada@work.test")
    admin.refresh("crm") if noticed_by == "refresh" else ada.person.call("crm/whoami")
    assert [account["id"] for account in ada.person.listed("crm")["inactiveAccounts"]] == [work.id]
    assert ada.person.call("crm/whoami")["code"] == "NEEDS_SIGN_IN"
    again = ada.finish(sign_in(ada.begin(account_id=work.id), "ada@work.test"))
    assert (again.account.id, again.has_tools, ada.labels) == (work.id, True, ["Work", "Home"])
    assert authority.login_of(ada.token()) == "ada@work.test"
    assert ada.person.listed("crm")["status"] == "ready"


def test_signing_in_again_revokes_the_old_grant_whose_death_then_harms_nothing(ada, bay, authority):
    before = ada.connect()
    old = ada.token()
    ada.connect(account_id=before.id)
    account_health.deactivate(bay.gateway, ada.person.project_id, before)
    assert authority.login_of(old) is None
    assert authority.login_of(ada.token())
    assert len(stored_grants(ada.person)) == 1


@pytest.mark.parametrize("path", [f"{CONNECTORS}/crm/accounts/{{}}", f"{CONNECTORS}/crm", "/v1/users/ada"])
def test_removal_revokes_the_grant(ada, admin, bay, authority, path):
    account = ada.connect()
    token = ada.token()
    admin.delete(path.format(account.id)).ok(204)
    bay.settle()
    assert (authority.revocations, authority.login_of(token), stored_grants(admin)) == (1, None, [])


def test_a_revocation_outlasts_a_lost_message_and_an_outage(ada, bay, authority, monkeypatch):
    ada.person.delete(f"{CONNECTORS}/crm/accounts/{ada.connect().id}").ok(204)
    bay.take("refresh")
    authority.set(down=True)
    bay.tick()
    authority.set(down=False)
    bay.tick()
    assert authority.revocations == 0
    travel(monkeypatch, 61)
    bay.tick()
    assert (authority.revocations, stored_grants(ada.person)) == (1, [])


def test_a_grant_that_cannot_be_revoked_is_deleted_in_the_end(ada, bay, authority, monkeypatch):
    monkeypatch.setattr(upstream_grants, "_MOST_TRIES", 2)
    account = ada.connect()
    authority.set(down=True)
    ada.person.delete(f"{CONNECTORS}/crm/accounts/{account.id}").ok(204)
    bay.settle()
    assert stored_grants(ada.person)
    travel(monkeypatch, 61)
    bay.tick()
    assert not stored_grants(ada.person)


@pytest.fixture
def registered(admin, authority, ada):
    """Gives the connector a client of its own, and a way to set its secret."""
    redirect_uri = HERE.oauth_callback(hashlib.sha256(authority.issuer.encode()).hexdigest()[:32])
    wanted = {"redirect_uris": [redirect_uri], "grant_types": ["authorization_code", "refresh_token"]}
    client = httpx2.post(f"{authority.issuer}/reg", json=wanted, trust_env=False).json()

    def save(secret=client["client_secret"], *, by=admin, key="crm", **more):
        oauth = {"clientId": client["client_id"], "clientSecret": secret, **more}
        by.patch(f"{CONNECTORS}/{key}", {"oauth": oauth}).ok()

    save()
    return save


def test_a_registered_clients_wrong_secret_ends_no_sign_in(ada, authority, registered, monkeypatch):
    ada.connect()
    assert authority.registrations == 1
    authority.reject(ada.token())
    registered("mistyped")
    assert "does not accept the connector's OAuth client" in ada.person.call("crm/whoami")["message"]
    registered()
    travel(monkeypatch, 10)
    assert ada.token()


def test_signing_in_again_with_a_shared_client_revokes_nothing(ada, authority, registered):
    ada.connect(account_id=ada.connect().id)
    assert (authority.revocations, len(stored_grants(ada.person))) == (0, 1)
    assert ada.token()


def point_at(server, issuer, **metadata):
    """Makes the server its own, silent authorization server."""
    server.documents["/.well-known/oauth-protected-resource/mcp"]["authorization_servers"] = [issuer]
    endpoints = {"authorization_endpoint": f"{issuer}/auth", "token_endpoint": f"{issuer}/token"}
    document = {"issuer": issuer, **endpoints, "code_challenge_methods_supported": ["S256"], **metadata}
    server.documents["/.well-known/oauth-authorization-server"] = document


def test_a_registered_client_stays_with_its_first_issuer(ada, server, registered):
    ada.begin()
    point_at(server, server.origin)
    with pytest.raises(SignInFailed, match="belongs to"):
        ada.begin()
    registered()
    assert ada.begin().startswith(server.origin)


def test_processes_still_share_a_session_after_the_issuer_is_pinned(ada, bay, server, registered):
    server.revision = "legacy"
    ada.connect()
    registered()
    ada.token()  # this process now remembers a client with no issuer
    ada.begin()
    later = ada.person.on(bay.another_process())
    assert all(person.call("crm/whoami")["ok"] for person in [ada.person, later] * 2)
    assert len({call.session for call in server.calls[-4:]}) == 1


def test_without_registration_the_error_gives_the_redirect_uri(ada, server):
    point_at(server, server.origin)
    with pytest.raises(SignInFailed, match=rf"redirect URI {SITE}/dashboard/oauth/[0-9a-f]{{32}}/callback"):
        ada.begin()


def test_a_gateway_on_https_is_known_by_its_metadata_document(ada, server):
    features = {"client_id_metadata_document_supported": True, "authorization_response_iss_parameter_supported": True}
    point_at(server, server.origin, **features)
    site = Site("https://tools.example.com")
    asked, document = query(ada.begin(site=site)), oauth_connect.client_metadata(site)
    assert (asked["client_id"], [asked["redirect_uri"]]) == (document["client_id"], document["redirect_uris"])


def test_discovery_obeys_the_guard(ada, bay, server):
    def resolve(host):
        return [host] if host == "127.0.0.1" else []

    bay.gateway.upstreams.network.guard = Guard("loopback", resolve)
    point_at(server, "https://login.test")
    with pytest.raises(SignInFailed, match=r"will not connect: login\.test"):
        ada.begin()


def test_connecting_a_built_in_provider_adds_it_while_the_catalog_is_on(admin, server, monkeypatch):
    linear = replace(providers()["linear"], url=server.url)
    for module in ("catalog.listing", "connectors.configure"):
        monkeypatch.setattr(f"toolbay.services.{module}.providers", lambda: {"linear": linear})
    ada = Browser(admin.new_key("ada"))
    admin.patch("/v1/project", {"catalog": False}).ok()
    with pytest.raises(NotFound):
        ada.begin("linear")
    admin.patch("/v1/project", {"catalog": True}).ok()
    ada.connect(key="linear")
    assert (ada.person.listed("linear")["status"], admin.connector("linear")["displayName"]) == ("ready", "Linear")


def remove(browser, account):
    browser.person.delete(f"{CONNECTORS}/{account.key}/accounts/{account.id}").ok(204)
    browser.person.bay.settle()


@pytest.fixture
def twice(ada):
    """Connects two accounts from one browser, for which the server keeps one grant if the client is the same."""

    def connect(second=ada, **options):
        with httpx2.Client(trust_env=False) as cookies:
            first = ada.finish(sign_in(ada.begin(), "ada@work.test", browser=cookies)).account
            return first, second.finish(sign_in(second.begin(**options), "ada@work.test", browser=cookies)).account

    return connect


@pytest.mark.parametrize("names_people", [False, True])
def test_a_shared_grant_is_revoked_only_with_its_last_account(ada, authority, registered, twice, names_people):
    registered(scopes=["mcp", "openid"] if names_people else [])
    first, second = twice()
    remove(ada, first)
    assert authority.login_of(token := ada.token()) == "ada@work.test"
    assert (authority.revocations, len(stored_grants(ada.person))) == (0, 1)
    remove(ada, second)
    assert (authority.login_of(token), stored_grants(ada.person)) == (None, [])


@pytest.mark.parametrize("other", ["shared", "connector", "project"])
def test_deleting_a_user_spares_a_grant_that_is_in_use_elsewhere(ada, admin, bay, server, registered, twice, other):
    keeper = bay.new_project() if other == "project" else admin
    key = "crm" if other == "shared" else "twin"
    if other != "shared":
        keeper.add_server(key, server, auth="oauth")
        registered(by=keeper, key=key)
    twice(Browser(keeper), key=key, shared=other == "shared")
    admin.delete("/v1/users/ada").ok(204)
    bay.settle()
    assert keeper.call(f"{key}/whoami")["ok"]


def test_a_grant_of_the_metadata_documents_client_is_spared_too(ada, bay, authority, registered, twice, monkeypatch):
    """The server cannot fetch a document from loopback, so a registered client's tokens are marked as one's."""

    def as_document(*arguments):
        granted = finish(*arguments)
        assert "pre_registered" in granted.grant
        return upstream_sign_in.read_grant(granted.grant.replace("pre_registered", "metadata_document"))

    finish = upstream_sign_in.finish
    monkeypatch.setattr(upstream_sign_in, "finish", as_document)
    remove(ada, twice()[0])
    assert authority.login_of(ada.token())


@pytest.mark.parametrize("earlier", [(True, True), (True, False), (False, True)])
def test_a_grant_of_the_first_release_is_compared_too(ada, authority, registered, monkeypatch, earlier):
    made = []
    for is_earlier in earlier:
        with monkeypatch.context() as patch:
            if is_earlier:
                patch.setattr(Grantee, "new_grant_id", lambda _: new_id())
            made.append(ada.connect())
    remove(ada, made[0])
    assert authority.revocations == 0
    remove(ada, made[1])
    assert authority.revocations == 1


def test_a_grant_of_another_person_is_revoked_without_reading_everyones(ada, admin, bay, authority, registered):
    def count(name, run):
        found = run()
        read.extend(found if name in ("table.get", "table.query") else [])
        return found

    registered(scopes=["mcp", "openid"])
    account, token, reads = ada.connect(), ada.token(), []
    Browser(admin).connect("bob@work.test")
    for others in (0, 3):
        for number in range(others):
            Browser(admin).connect(f"{number}@work.test")
        ada.person.delete(f"{CONNECTORS}/crm/accounts/{account.id}").ok(204)
        read = []
        bay.another_process(count).settle(["refresh"])
        reads.append(len(read))
        assert authority.login_of(token) is None
        account, token = ada.connect(), ada.token()
    assert reads[0] == reads[1]
    assert admin.call("crm/whoami")["ok"]


def test_a_client_registered_for_one_account_shares_no_grant(ada, authority, twice):
    first, _ = twice()
    token = ada.token(account=first.id)
    remove(ada, first)
    assert (authority.login_of(token), authority.login_of(ada.token())) == (None, "ada@work.test")


@pytest.mark.parametrize("path", [f"{CONNECTORS}/crm", "/v1/users/ada"])
def test_accounts_that_go_together_do_not_spare_each_others_grants(ada, admin, bay, authority, registered, path):
    def revoke_at_once(name, run):
        result = run()
        if name == "queues.send":
            for body in bay.take("refresh"):
                assert not eager.deliver("refresh", body)
        return result

    tokens = [ada.token(account=ada.connect(login).id) for login in ("ada@work.test", "ada@home.test")]
    eager = bay.another_process(revoke_at_once)
    admin.on(eager).delete(path).ok(204)
    assert [authority.login_of(token) for token in tokens] == [None, None]


def test_signing_in_again_as_someone_else_revokes_the_first_persons_grant(ada, authority, registered):
    registered(scopes=["mcp", "openid"])
    account, old = ada.connect(), ada.token()
    ada.connect("bob@work.test", account_id=account.id)
    assert (authority.login_of(old), authority.login_of(ada.token())) == (None, "bob@work.test")


def test_a_revocation_that_failed_under_a_clock_a_year_ahead_resumes(ada, bay, authority, monkeypatch):
    ada.person.delete(f"{CONNECTORS}/crm/accounts/{ada.connect().id}").ok(204)
    authority.set(down=True)
    with monkeypatch.context() as patch:
        travel(patch, 365 * 24 * 3600)
        bay.tick()
    authority.set(down=False)
    bay.tick()
    assert (authority.revocations, stored_grants(ada.person)) == (1, [])
