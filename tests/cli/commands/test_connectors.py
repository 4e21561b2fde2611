from tests.parts.upstream import tool


def names(toolbay, *words):
    return [hit["toolName"] for hit in toolbay("search", "-n", "crm", "--json", *words).json["tools"]]


def test_a_connector_is_added_changed_and_removed(toolbay, anywhere, crm):
    assert toolbay("connectors", "add", "crm", crm.url, "--name", "Our CRM").rows["status"] == "ready"
    assert toolbay("connectors").rows["crm"] == "Our CRM ready 2 Shared*"
    toolbay("connectors", "set", "crm", "--disabled-tool", "find_contact")
    assert names(toolbay) == ["delete_contact"]
    changed = toolbay("connectors", "set", "crm", "--disabled-tool", "", "--read-only", "--json").json
    assert (changed["displayName"], names(toolbay)) == ("Our CRM", ["find_contact"])
    toolbay("connectors", "remove", "crm")
    assert "no connectors yet" in toolbay("connectors").err


def test_a_server_that_fails_is_saved_and_exits_with_1(toolbay, crm):
    crm.status = 503
    assert "503" in toolbay("connectors", "add", "crm", crm.url, code=1).rows["error"]
    assert "503" in toolbay("connectors", "set", "crm", "--transport", "streamable_http", code=1).rows["error"]
    crm.status = None
    assert toolbay("refresh").rows["crm"] == "ready 2"


def test_only_a_built_in_provider_needs_no_url(toolbay):
    assert "give its URL" in toolbay("connectors", "add", "crm", code=2).err
    assert toolbay("connectors", "add", "linear", "--json").json["status"] == "needs_account"
    assert "notion" in toolbay("connectors", "--all").rows


def test_an_oauth_clients_secret_comes_from_the_environment_and_is_not_shown(toolbay, crm):
    added = toolbay("connectors", "add", "crm", crm.url, "--client-id", "a", "--client-secret-env", "S", S="s3cret")
    assert (added.rows["auth"], added.rows["oauth"]) == (
        "oauth",
        "clientId: a; hasClientSecret: yes; assumePkce: no; sendResource: yes; grant: authorization_code",
    )


def test_a_change_of_scopes_or_of_the_secret_keeps_the_rest_of_the_oauth_client(toolbay, crm):
    toolbay("connectors", "add", "crm", crm.url, "--client-id", "a", "--client-secret-env", "S", S="s3cret")
    for options in ("--scope", "read"), ("--client-secret-env", "S"):
        client = toolbay("connectors", "set", "crm", *options, "--json", S="another").json["oauth"]
        assert (client["clientId"], client["hasClientSecret"], client["scopes"]) == ("a", True, ["read"])


def test_oauths_options_are_set_and_cleared_one_by_one(toolbay, crm):
    options = "--issuer", crm.origin, "--assume-pkce", "--authorization-param", "hd=a=b", "--no-check-arguments"
    toolbay("connectors", "add", "crm", crm.url, "--client-id", "a", "--client-secret-env", "S", *options, S="s3cret")
    changed = toolbay("connectors", "set", "crm", "--no-send-resource", "--json").json
    assert changed["checkArguments"] is False
    assert changed["oauth"] == {
        "clientId": "a",
        "hasClientSecret": True,
        "scopes": [],
        "authorizationParams": {"hd": "a=b"},
        "issuer": crm.origin,
        "assumePkce": True,
        "sendResource": False,
        "authorizationUrl": None,
        "tokenUrl": None,
        "grant": "authorization_code",
    }
    cleared = toolbay("connectors", "set", "crm", "--issuer", "", "--authorization-param", "", "--json").json["oauth"]
    assert (cleared["issuer"], cleared["authorizationParams"], cleared["assumePkce"]) == (None, {}, True)
    assert "NAME=VALUE" in toolbay("connectors", "set", "crm", "--authorization-param", "hd", code=2).err


def test_refresh_waits_for_every_account_and_names_those_that_failed(toolbay, anywhere, crm):
    toolbay("connectors", "add", "crm", crm.url, "--auth", "headers")
    for label in ("work", "home", "old"):
        toolbay("accounts", "add", "crm", label, stdin=label)
    crm.tools_for, crm.accepts = {"home": [tool("new_tool")]}, {"work", "home"}
    assert toolbay("refresh", "crm", code=1).rows["crm"].startswith("stale 3 old: The server wants a valid credential")
    assert "new_tool" in names(toolbay)


def test_a_held_change_is_shown_and_approved_by_its_hash(toolbay, anywhere, crm):
    toolbay("connectors", "add", "crm", crm.url, "--review")
    crm.tools = [*crm.tools, tool("merge_contacts", "Merge two.")]
    toolbay("refresh")
    assert "merge_contacts" not in names(toolbay)
    assert "Merge two." in toolbay("changes", "crm", "--held", "--diff").out
    [change] = toolbay("changes", "crm", "--held", "--json").json["changes"]
    toolbay("changes", "approve", "crm", "merge_contacts", change["hash"])
    assert "merge_contacts" in names(toolbay)
