from tests.web.dashboard.visitor import Visitor


def test_deleting_a_user_ends_their_session_keys_and_accounts(admin, boss, crm):
    leaver = admin.new_key(name := "auth0|Zoë 100%/x ")
    leaver.add_account("crm", "theirs")
    visitor = Visitor.of(leaver)
    assert "Zoë" not in boss.on("/dashboard/users").press("Delete user", name).text
    assert "API key" in visitor.get("/dashboard").text
    assert leaver.get("/v1/keys").status == 401
    assert "Nobody has connected" in boss.get("/dashboard/connectors/crm/accounts").text


def test_the_projects_settings_are_saved_whole_or_not_at_all(admin, boss):
    before = admin.get("/v1/project").ok()
    shown = boss.on("/dashboard/project").press("Save", name="Acme", public="on", catalog=None, origins="a.test")
    assert (shown.status, admin.get("/v1/project").ok()) == (400, before)
    boss.press("Save", origins="https://a.test\r\nhttps://b.test")
    changed = {"name": "Acme", "public": True, "catalog": False, "returnOrigins": ["https://a.test", "https://b.test"]}
    assert admin.get("/v1/project").ok() == before | changed


def test_deleting_an_admin_leads_to_what_they_left_and_offers_to_end_it(admin, boss, ada, crm):
    leaver = admin.new_key(name := "auth0|Zoë 100%/x ", role="admin")
    leaver.add_account("crm", "Zoës login", "token", shared=True)
    bot = leaver.new_key("bot", name="Nightly")
    shown = boss.on("/dashboard/users").press("Delete user", name)
    assert all(words in shown.text for words in ("still works", "Zoës login", "Nightly"))
    assert ada.call("crm/search_deals", {"query": "x"})["ok"]
    assert "Zoës login" not in boss.press("Remove account").text
    assert "Nightly" not in boss.press("Revoke now").text
    assert (ada.call("crm/search_deals", {"query": "x"})["ok"], bot.get("/v1/keys").status) == (False, 401)
    assert Visitor.of(ada).get("/dashboard/users/leftovers?user=admin").status == 403


def test_the_size_of_an_agents_result_is_saved_and_an_empty_field_restores_it(admin, boss):
    def saved(typed):
        status = boss.on("/dashboard/project").press("Save", resultCharacters=typed).status
        return status, admin.get("/v1/project").ok()["resultCharacters"]

    assert [saved(typed) for typed in ("1000", "999", "lots", "")] == [
        (200, 1000),
        (400, 1000),
        (400, 1000),
        (200, 20000),
    ]
