import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.upstream import form, input_required, text
from tests.web.dashboard.scene import FIELDS
from tests.web.dashboard.visitor import Visitor

INBOX = "/dashboard/calls"


@pytest.fixture
def held(admin, ada, crm):
    admin.add_account("crm", "team", shared=True)
    admin.put(
        "/v1/project/rules", {"rules": [{"effect": "approve", "users": ["ada"], "reason": "Deals are final."}]}
    ).ok()
    return ada.call("crm/create_deal", {"to": "bo\u202e@example.com\U000e0041"})


def post(visitor, call, step, **fields):
    """These forms have two buttons, and the one that is pressed is a field."""
    (found,) = [each for each in visitor.shown.forms if each.action.endswith(step)]
    visitor.shown = visitor.send("POST", found.action, found.fields | fields)
    return visitor.get(call["url"]) if visitor.shown.status == 303 else visitor.shown


def test_the_inbox_counts_what_waits_for_this_person_and_the_page_shows_exactly_what_is_sent(ada, boss, held):
    assert "Inbox 1 for you" in boss.get("/dashboard").text
    assert boss.get(INBOX).links(f"{INBOX}/") == [held["callId"]]
    shown = boss.get(held["url"])
    for words in "crm/create_deal", "Called by", "ada", "team", "Deals are final.", r"bo\u202e@example.com\udb40\udc41":
        assert words in shown.text
    own = Visitor.of(ada).get(held["url"])
    assert ("for you" in own.text, "Another person must approve it" in own.text) == (False, True)
    assert [each.button for each in own.forms] == ["Sign out", "Cancel this call"]


def test_a_second_press_from_a_stale_page_is_told_who_decided(bay, admin, ada, boss, crm, held):
    other = Visitor.of(admin.new_key("cy", role="admin")).on(held["url"])
    assert "Running" in post(boss.on(held["url"]), held, "decision", approve="yes").text
    bay.settle()
    refused = post(other, held, "decision", approve="no")
    assert (refused.status, "admin has decided it already" in refused.text, len(crm.calls)) == (409, True, 1)
    assert ('"credential": "team"' in Visitor.of(ada).get(held["url"]).text, "credential" in refused.text) == (
        True,
        False,
    )


def test_a_run_from_a_tools_page_that_must_wait_leads_to_its_call(admin, boss, crm, held):
    admin.put("/v1/project/rules", {"rules": [{"effect": "confirm"}]}).ok()
    assert "Awaits confirmation" in boss.on("/dashboard/tools/crm_create_deal").press("Run").text


def test_a_question_is_a_form_whose_answer_has_its_schemas_types(bay, admin, boss, crm):
    question = form("Tell me <b>more</b>.", **FIELDS)
    question["params"]["requestedSchema"]["required"] = ["csrf"]
    crm.results["create_deal"] = lambda call: (
        text("Thanks.") if call.params.get("inputResponses") else input_required(a=question)
    )
    admin.patch(f"{CONNECTORS}/crm", {"questions": True}).ok()
    admin.add_account("crm", "work")
    call = admin.call("crm/create_deal")
    assert "Tell me <b>more</b>." in boss.on(call["url"]).shown.text
    refused = post(boss, call, "answer", action="accept", **{"answer-0": "Ada", "answer-1": "500"})
    assert (
        refused.status,
        "seats is not valid: 500 is greater than" in refused.text,
        'value="Ada"' in refused.html,
    ) == (
        400,
        True,
        True,
    )
    assert post(boss, call, "answer", action="accept", question="0", **{"answer-1": "5"}).status == 409
    post(
        boss.on(call["url"]),
        call,
        "answer",
        action="accept",
        **{"answer-0": "Ada", "answer-1": "5", "answer-2": "1.5", "answer-5-1": "on"},
    )
    bay.settle()
    content = {"csrf": "Ada", "seats": 5, "price": 1.5, "urgent": True, "stage": "won", "tags": ["b"]}
    assert crm.calls[-1].params["inputResponses"] == {"a": {"action": "accept", "content": content}}
    assert "Thanks." in boss.get(call["url"]).text


@pytest.mark.parametrize(
    ("typed", "sent"),
    [("2026-01-02 03:04", "2026-01-02T03:04:00Z"), ("2026-01-31 14:30 +01:00", "2026-01-31T14:30:00+01:00")],
)
def test_a_date_and_time_is_sent_in_the_form_that_servers_check(bay, admin, boss, crm, typed, sent):
    crm.results["create_deal"] = input_required(a=form("When?", at={"type": "string", "format": "date-time"}))
    admin.patch(f"{CONNECTORS}/crm", {"questions": True}).ok()
    admin.add_account("crm", "work")
    call = admin.call("crm/create_deal")
    assert (
        "a date and a time" in post(boss.on(call["url"]), call, "answer", action="accept", **{"answer-0": "soon"}).text
    )
    post(boss, call, "answer", action="accept", **{"answer-0": typed})
    bay.settle()
    assert crm.calls[-1].params["inputResponses"]["a"]["content"] == {"at": sent}


def test_a_new_connector_carries_resources_and_prompts_and_a_stale_form_changes_neither(admin, boss, crm):
    def carried():
        return [admin.connector("new")[name] for name in ("resources", "prompts", "questions", "timeoutSeconds")]

    boss.on("/dashboard/add").press("Add connector", connectionKey="new", url=crm.url, auth="none")
    assert carried() == [True, True, False, None]
    stale = Visitor.of(admin).on("/dashboard/connectors/new/settings")
    boss.on("/dashboard/connectors/new/settings").press(
        "Save these", resources=None, questions="on", timeoutSeconds="90"
    )
    assert (stale.press("Save these", timeoutSeconds="60").status, stale.press("Save these").status) == (409, 200)
    assert carried() == [False, True, True, 90]


def test_a_rule_gets_its_approvers_from_the_form(admin, boss):
    assert "Approvers are only for" in boss.on("/dashboard/rules/edit").press("Save", approvers="finance").text
    assert "Approved by admins and" in boss.press("Save", effect="approve").text
    assert admin.get("/v1/project/rules").ok()["rules"] == [{"effect": "approve", "approvers": ["finance"]}]
