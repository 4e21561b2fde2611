import time

from tests.parts.gateway import CONNECTORS
from tests.services.audit.conftest import write_calls
from tests.web.dashboard.visitor import Visitor


def test_an_admin_reads_everyones_activity_and_a_member_their_own(boss, ada, crm):
    ada.add_account("crm", "hers")
    ada.call("crm/search_deals", {"query": "confidential"})
    everyones, hers = (each.get("/dashboard/activity").text for each in (boss, Visitor.of(ada)))
    assert ["Called search_deals" in each for each in (everyones, hers)] == [True, True]
    assert ["Added the connector" in each for each in (everyones, hers)] == [True, False]
    assert "confidential" not in everyones


def test_the_log_says_what_changed_for_whom_and_with_which_key(admin, boss, crm):
    bo = admin.new_key("bo", name="<b>Nightly</b>")
    account = bo.add_account("crm", "Work")
    bo.call("crm/search_deals", {"query": "x"})
    admin.delete(f"{CONNECTORS}/crm/accounts/{account}").ok(204)
    admin.patch(f"{CONNECTORS}/crm", {"reviewChanges": True, "groups": ["a", "b"]}).ok()
    text = boss.get("/dashboard/activity").text
    for words in (
        "Review changes: off → on",
        "Groups: none → a, b",
        "Removed an account “Work” for bo",
        "bo <b>Nightly</b>",
    ):
        assert words in text
    assert "by admin · Last call or change" in boss.get("/dashboard/keys?everyone=1").text


def test_filters_stay_on_the_next_page_and_a_bad_one_is_explained_beside_the_form(admin, boss):
    write_calls(admin, 120, time.time() - 60, user=lambda number: "zoë&" if number % 2 else "bo")
    first = boss.get("/dashboard/activity?user=zo%C3%AB%26&toolName=+find+&action=tool&since=")
    (onward,) = first.links("/dashboard/activity?cursor=")
    assert [each.text.count("Called find") for each in (first, boss.get(f"/dashboard/activity?cursor={onward}"))] == [
        50,
        10,
    ]
    assert "Nothing fits" in boss.get("/dashboard/activity?user=nobody").text
    refused = boss.get("/dashboard/activity?user=bo&since=soon")
    assert (refused.status, "2026-03-31" in refused.text, 'value="bo"' in refused.html) == (400, True, True)


def test_usage_has_a_bar_for_each_day_and_leads_to_the_failed_calls(admin, boss, ada):
    assert "No calls in these 30 days" in boss.get("/dashboard/usage").text
    write_calls(admin, 8, time.time() - 2 * 86400, outcome=lambda number: "TIMEOUT" if number < 2 else "ok")
    write_calls(admin, 4, time.time() - 86400, subject="<i>x</i>")
    shown = boss.get("/dashboard/usage?days=7")
    assert [(each["class"], float(each["height"])) for each in shown.all("rect")] == [
        ("all", 100),
        ("failed", 25),
        ("all", 50),
    ]
    assert ("Calls12" in shown.text.replace(" ", ""), "crm/<i>x</i> 4 calls" in shown.text) == (True, True)
    (failing,) = [each for each in shown.links("/dashboard/activity?") if "outcome" in each]
    assert boss.get(f"/dashboard/activity?{failing}").text.count("Called find") == 2
    assert Visitor.of(ada).get("/dashboard/usage").status == 403
