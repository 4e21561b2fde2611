import pytest

from tests.parts.gateway import SITE
from tests.parts.upstream import Upstream, tool
from tests.services.oauth_server.parties import BACK, Browser, Client, anyone, fields_of, link, words

WEBSITE = "https://chat.test/back?team=7"


def test_someone_signed_out_signs_in_and_comes_back_to_the_same_request(bay, ada, client):
    browser = Browser(bay)
    form = browser.hidden_fields(browser.get(client.request()).headers["location"])
    assert browser.post("/dashboard/sign-in", key=ada.key, **form).headers["location"] == client.request()


def test_a_script_on_another_site_gets_no_answer_even_from_an_origin_that_may_use_the_api(bay, client):
    fetched = {"Sec-Fetch-Mode": "cors", "Sec-Fetch-Site": "cross-site", "Origin": "https://app.test"}
    assert anyone(bay.another_process(cors_origins="*")).send("GET", client.request(), headers=fetched).status == 403


def test_the_page_names_the_client_the_person_and_where_access_goes(bay, browser, client):
    page = browser.get(Client.registered(bay, client_name="Chat", redirect_uris=[WEBSITE]).request())
    for expected in ("Chat asks", "It chose that name itself", "the website chat.test", WEBSITE, "Signed in as ada"):
        assert expected in words(page)
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert page.headers["x-frame-options"] == "DENY"
    assert "tools that change or delete things" in words(page)
    assert "a program on this device" in words(browser.get(client.request()))


@pytest.mark.parametrize("changes", [{}, {"response_type": "token"}])
def test_a_client_s_name_shows_as_text(bay, browser, changes):
    name = '<img src=x onerror="alert(1)"> {{ 7 * 7 }}'
    client = Client.registered(bay, client_name=f"\u202e{name}\n", redirect_uris=[WEBSITE])
    page = browser.get(client.request(**changes))
    assert name in words(page)
    assert b"<img src=x" not in page.body
    assert "\u202e" not in words(page)


def test_the_answer_keeps_the_client_s_query_and_carries_its_state_and_the_issuer(bay, browser):
    client, state = Client.registered(bay, redirect_uris=[WEBSITE]), 'a&b=c "é"'
    back = browser.answer(client.request(state=state))
    assert back.startswith(f"{WEBSITE}&code=")
    assert fields_of(back) | {"code": ""} == {"team": "7", "code": "", "state": state, "iss": SITE}


def test_denying_tells_the_client_and_gives_no_code(browser, client):
    fields = fields_of(browser.answer(client.request(), "deny"))
    assert fields.keys() == {"error", "error_description", "state", "iss"}
    assert fields["error"] == "access_denied"


def test_denying_does_not_send_the_browser_to_a_website_by_itself(bay, browser):
    request = Client.registered(bay, redirect_uris=[WEBSITE]).request()
    page = browser.post(request, **browser.hidden_fields(request), answer="deny")
    assert page.status == 200
    assert b"http-equiv" not in page.body
    assert fields_of(link(page, "Return to the client"))["error"] == "access_denied"


@pytest.mark.parametrize(
    ("registered", "given"),
    [
        (WEBSITE, "https://other.test/back?team=7"),
        (WEBSITE, "https://chat.test/back"),
        (WEBSITE, f"{WEBSITE}&next=x"),
        (WEBSITE, "https://chat.test:8443/back?team=7"),
        (WEBSITE, "https://CHAT.test/back?team=7"),
        (BACK, f"{BACK}/../other"),
        (BACK, f"{BACK}#fragment"),
        (BACK, "http://localhost:7777/callback"),
        (BACK, "http://127.0.0.1:7777@other.test/callback"),
        (BACK, "http://127.0.0.1.other.test/callback"),
    ],
)
def test_a_redirect_address_that_was_not_registered_leads_nowhere(bay, browser, registered, given):
    client = Client.registered(bay, redirect_uris=[registered])
    form, request = browser.hidden_fields(client.request()), client.request(redirect_uri=given)
    for page in browser.get(request), browser.post(request, **form | {"shown": given}, answer="allow"):
        assert page.status == 400
        assert "redirect_uri is not one that this client registered" in words(page)
        assert b'href="http' not in page.body


def test_a_loopback_address_may_have_another_port(browser, client):
    client.redirect_uri = "http://127.0.0.1:50123/callback"
    assert client.status_with(client.connect(browser)) == 200


def test_only_a_client_with_one_address_may_leave_it_out(bay, browser, client):
    assert browser.answer(client.request(redirect_uri=None)).startswith(BACK)
    several = Client.registered(bay, redirect_uris=[BACK, WEBSITE])
    assert "redirect_uri is missing" in words(browser.get(several.request(redirect_uri=None)))


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"scope": ["tools:read", "tools:write"]}, "invalid_request"),
        ({"resource": "https://other.test/mcp"}, "invalid_target"),
        ({"resource": [f"{SITE}/mcp", f"{SITE}/other"]}, "invalid_target"),
    ],
)
def test_a_bad_request_goes_back_with_its_error_and_cannot_be_allowed(browser, client, changes, error):
    request = client.request(**changes)
    for reply in browser.get(request), browser.post(request, **browser.hidden_fields(client.request()), answer="allow"):
        fields = fields_of(reply.headers["location"])
        assert (fields["error"], fields["state"], fields["iss"]) == (error, "mine", SITE)
        assert "code" not in fields


def test_an_error_does_not_send_the_browser_to_a_website_by_itself(bay, browser):
    page = browser.get(Client.registered(bay, redirect_uris=[WEBSITE]).request(response_type="token"))
    assert page.status == 400
    assert b"http-equiv" not in page.body
    assert fields_of(link(page, "Return to the client"))["error"] == "unsupported_response_type"


@pytest.mark.parametrize("resource", [None, SITE, f"{SITE}/mcp/", f"{SITE}/mcp/search", f"{SITE.upper()}/mcp"])
def test_each_name_of_the_gateway_is_its_resource(browser, client, resource):
    code = fields_of(browser.answer(client.request(resource=resource)))["code"]
    assert client.status_with(client.exchange(code, resource=resource).ok()) == 200


def test_consent_cannot_be_forged(admin, browser, client):
    form = browser.hidden_fields(client.request()) | {"answer": "allow"}
    assert browser.post(client.request(), {"Sec-Fetch-Site": "cross-site"}, **form).status == 403
    assert Browser.of(admin).post(client.request(), **form).status == 403


def test_a_person_is_asked_again_if_the_address_is_not_the_one_shown(browser, client):
    form = browser.hidden_fields(client.request()) | {"shown": WEBSITE}
    page = browser.post(client.request(), **form, answer="allow")
    assert page.status == 409
    assert b"code=" not in page.body


@pytest.mark.parametrize("chooser", ["person", "client", "key"])
def test_read_only_access_sees_and_calls_only_read_only_tools(admin, client, chooser):
    with Upstream([tool("find", read_only=True), tool("erase")]) as server:
        admin.add_server("crm", server)
        browser = Browser.of(admin.new_key("ada", readOnly=chooser == "key"))
        request = client.request(scope="tools:read" if chooser == "client" else "tools:read tools:write")
        code = fields_of(browser.answer(request, **{"read_only": "on"} if chooser == "person" else {}))["code"]
        tokens = client.refresh(client.exchange(code).ok(), scope="tools:read tools:write").ok()
        assert tokens["scope"] == "tools:read"
        assert client.using(tokens).names(namespace="crm") == ["crm/find"]
        assert client.using(tokens).call("crm/find")["ok"]
        assert client.using(tokens).call("crm/erase")["code"] == "READ_ONLY"
    assert [call.name for call in server.calls] == ["find"]


def test_a_session_from_a_link_consents_for_its_own_user(bay, admin, client):
    browser = Browser(bay)
    browser.post("/dashboard/link", **fields_of(admin.post("/v1/sign-in-links", {"user": "bo"}).ok(201)["url"]))
    logged = client.using(client.connect(browser)).get("/v1/activity").ok()["activity"]
    assert (logged[0]["user"], logged[0]["action"], logged[0]["subject"]) == ("bo", "client.approve", "Editor")
