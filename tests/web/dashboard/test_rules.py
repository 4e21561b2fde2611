"""The pages on which an admin says who may run what."""

import pytest

from tests.parts.gateway import CONNECTORS
from tests.web.dashboard.visitor import Visitor

RULES = "/dashboard/rules"
SETTINGS = "/dashboard/connectors/crm/settings"


@pytest.fixture
def shared(admin, crm):
    admin.add_account("crm", "team", shared=True)


def rules(admin):
    return admin.get("/v1/project/rules").ok()["rules"]


def add(visitor, **typed):
    return visitor.on(f"{RULES}/edit").press("Save", **typed)


def edit(visitor, number):
    return visitor.on(f"{RULES}/edit" + visitor.get(RULES).links(f"{RULES}/edit")[number])


def test_rules_are_added_counted_moved_edited_and_deleted(admin, boss, shared):
    assert "No rules yet" in boss.get(RULES).text
    deny = {
        "effect": "deny",
        "tools": ["crm/*", "typo/*"],
        "risk": ["write"],
        "groups": ["Field staff"],
        "reason": "No.",
    }
    shown = add(boss, tools="crm/*\r\n typo/* \r\n", write="on", groups="Field staff", reason="No.")
    assert "Matches 2 tools For everyone in Field staff · no members" in shown.text
    assert "In rule 1, 'typo/*' matches no tool." in shown.text
    allow = {"effect": "allow", "users": ["ada"], "arguments": {"required": ["é"]}}
    add(boss, effect="allow", place="first", users="ada", arguments='{"required": ["é"]}')
    assert rules(admin) == [allow, deny]
    boss.press("Down rule 1")
    for number in 1, 2:
        edit(boss, number).press("Save")
    assert rules(admin) == [deny, allow]
    edit(boss, 1).press("Save", write=None, groups="")
    boss.press("Delete rule", "Delete rule 2?")
    assert rules(admin) == [{"effect": "deny", "tools": ["crm/*", "typo/*"], "reason": "No."}]
    assert "Denied to you by a rule" in boss.get("/dashboard/connectors/crm").text


@pytest.mark.parametrize(
    ("arguments", "named"),
    [("{amount: 1}", "not JSON"), ('{"maximun": 1}', "maximun"), ('{"not": {}, "not": {}}', "twice")],
)
def test_a_rule_that_is_refused_comes_back_as_it_was_typed(admin, boss, arguments, named):
    shown = add(boss, effect="allow", tools="crm/*", read="on", arguments=arguments)
    assert (shown.status, named in shown.text, rules(admin)) == (400, True, [])
    boss.press("Save", arguments="")
    assert rules(admin) == [{"effect": "allow", "tools": ["crm/*"], "risk": ["read"]}]


def test_a_stale_page_changes_no_rule_however_often_it_is_sent(admin, boss):
    add(boss, reason="first")
    editing, listing, adding = (
        edit(Visitor.of(admin), 1),
        Visitor.of(admin).on(RULES),
        Visitor.of(admin).on(f"{RULES}/edit"),
    )
    add(boss, reason="newer", place="first")
    before = rules(admin)
    replies = [editing.press("Save", reason="edited"), editing.press("Save"), listing.press("Delete rule")]
    assert [each.status for each in (*replies, adding.press("Save", reason="added"))] == [409] * 4
    assert (rules(admin), editing.shown.form("Save").fields["reason"]) == (before, "edited")
    adding.press("Save")
    assert [each["reason"] for each in rules(admin)] == ["newer", "first", "added"]


def test_an_admin_puts_people_in_groups_and_sees_what_they_can_run(admin, boss, ada, shared):
    boss.on(SETTINGS).press("Save who can use it", audience="groups", groups="sales\r\nops", callsPerMinute="30")
    assert (admin.connector("crm")["groups"], admin.connector("crm")["callsPerMinute"]) == (["sales", "ops"], 30)
    assert "crm is only for the groups sales, ops." in boss.get("/dashboard/users/access?user=ada").text
    boss.on("/dashboard/users").press("Save groups", "groups of ada", groups="pilots\r\n")
    shown = boss.on("/dashboard/users").press("Add to groups", newUser=" ada ", newGroups="sales")
    assert shown.links("/dashboard/users?query=") == ["pilots", "sales"]
    add(boss, tools="*/delete_*", reason="Keep them.")
    shown = boss.get("/dashboard/users/access?user=ada&query=te_")
    assert "Allowcrm/create_deal No rule applies" in shown.text
    assert "Denycrm/delete_deal Rule 1 denies it: “Keep them.”" in shown.text
    assert ada.names(namespace="crm") == ["crm/create_deal", "crm/search_deals"]
    boss.on(SETTINGS).press("Save who can use it", audience="everyone", callsPerMinute="")
    assert (admin.connector("crm")["groups"], admin.connector("crm")["callsPerMinute"]) == (None, None)


def test_no_stale_or_half_filled_form_lifts_a_restriction(admin, boss, ada, shared):
    assert boss.on(SETTINGS).press("Save who can use it", groups="sales").status == 400
    stale = [Visitor.of(admin).on(path) for path in (SETTINGS, SETTINGS, "/dashboard/users", "/dashboard/project")]
    admin.patch(f"{CONNECTORS}/crm", {"groups": ["sales"]}).ok()
    admin.patch("/v1/users", {"groups": ["contractors"]}, user="ada").ok()
    boss.on("/dashboard/project").press("Set the limit", callsPerMinute="7")
    replies = [
        stale[0].press("Save who can use it", callsPerMinute="9"),
        stale[1].press("Save"),
        stale[2].press("Save groups", "groups of ada", groups="sales"),
        stale[3].press("Save"),
    ]
    assert [each.status for each in replies] == [200, 200, 409, 200]
    stale[0].press("Save who can use it")
    stale[2].press("Save groups", "groups of ada")
    assert admin.connector("crm")["groups"] == ["sales"]
    assert admin.get("/v1/users", query="ada").ok()["users"][0]["groups"] == ["contractors"]
    assert admin.get("/v1/project").ok()["callsPerMinute"] == 7


def test_a_connector_can_be_hidden_from_its_first_moment(admin, boss, crm):
    boss.on("/dashboard/add").press("Add connector", connectionKey="pay", url=crm.url, auth="none", groups="finance")
    assert admin.connector("pay")["groups"] == ["finance"]
