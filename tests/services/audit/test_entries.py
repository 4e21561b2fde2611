"""What the activity log says, and finding it there."""

import json
import time
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

from tests.parts.gateway import CONNECTORS
from tests.parts.taps import ItemsRead, once_before
from tests.services.audit.conftest import DAY, logged, write_calls
from tests.services.oauth_server.parties import Browser, Client
from toolbay.domain.errors import Unavailable
from toolbay.domain.times import day_of, iso

CRM = f"{CONNECTORS}/crm"


def newest(person, **filters):
    return logged(person, **filters)[0]


def changes_of(entry):
    return {each.pop("setting"): tuple(each.values()) for each in entry["changes"]}


def test_each_filter_keeps_what_fits_and_several_must_all_fit(admin, ada, crm):
    admin.add_server("wiki", crm)
    for person, name in (ada, "crm/find"), (ada, "crm/fail"), (admin, "crm/find"), (ada, "wiki/find"), (ada, "crm/no"):
        person.call(name)

    def found(**filters):
        return [f"{each['user']} {each['connectionKey']}/{each['subject']}" for each in logged(admin, **filters)]

    assert found(user="ada") == ["ada crm/no", "ada wiki/find", "ada crm/fail", "ada crm/find"]
    assert found(toolName="find") == ["ada wiki/find", "admin crm/find", "ada crm/find"]
    assert found(toolName="crm/find") == found(toolName="find", connectionKey="crm") == found(toolName="find")[1:]
    assert found(outcome="error") == ["ada crm/no", "ada crm/fail"] == found(outcome="mcp_error,TOOL_NOT_ENABLED")
    assert found(user="ada", outcome="ok", connectionKey="crm", action="tool.call", limit=1) == ["ada crm/find"]
    assert found(action="connector") == found(action="connector.*") == ["admin wiki/None", "admin crm/None"]
    assert found(user="Ada") == found(toolName="ada") == found(action="tool.ca") == []
    assert found(user="", since="") == found()


def test_dates_and_times_bound_the_log_in_any_zone(admin, noon, wait):
    times = []
    for user in "abc":
        admin.new_key(user)
        times.append(time.time())
        wait(DAY)

    def owners(**bounds):
        return "".join(each["owner"] for each in logged(admin, **bounds))

    exact = logged(admin)[1]["at"]
    assert [owners(since=day_of(times[1])), owners(until=day_of(times[1]))] == ["cb", "ba"]
    assert [owners(since=iso(times[1])), owners(until=iso(times[1])), owners(since=exact[:-4] + "Z")] == [
        "c",
        "ba",
        "cb",
    ]
    in_tokyo = datetime.fromtimestamp(times[1] + 1, timezone(timedelta(hours=9))).isoformat()
    assert owners(since=in_tokyo) == owners(since=in_tokyo.replace("+", " ")) == "c"
    assert owners(since=day_of(times[1]), until=day_of(times[1])) == "b"


@pytest.mark.parametrize(
    "since", ["yesterday", "31/03/2026", "2026-02-30", "1700000000", "0001-01-01T00:00+05", "2999-01-01"]
)
def test_a_time_that_cannot_be_meant_is_refused(admin, since):
    assert "since" in admin.get("/v1/activity", since=since, until="2030-01-01").error(400)


def test_no_filter_shows_a_member_anothers_entries(admin, ada, crm):
    admin.call("crm/find")
    ada.call("crm/drop")
    assert [each["subject"] for each in logged(ada, connectionKey="crm")] == ["drop"]
    assert logged(ada, user="admin") == logged(admin.bay.new_project(), connectionKey="crm") == []


def test_a_change_names_its_settings_with_their_values_and_no_secret(admin, crm):
    oauth = {"clientId": "me", "clientSecret": "hush-client"}
    given = {"url": f"{crm.origin}/hush-path?key=hush-query", "auth": "oauth", "oauth": oauth, "groups": ["sales"]}
    admin.patch(CRM, given).ok()
    assert changes_of(newest(admin)) == {
        "url": (f"{crm.origin}/…", f"{crm.origin}/…"),
        "auth": ("none", "oauth"),
        "groups": (None, ["sales"]),
        "oauth.clientId": (None, "me"),
        "oauth.clientSecret": (),
    }
    admin.delete(CRM).ok(204)
    assert changes_of(newest(admin))["groups"] == (["sales"], None)
    admin.patch("/v1/project", {"public": True, "catalog": True}).ok()
    assert changes_of(newest(admin)) == {"public": (False, True)}
    admin.patch("/v1/users", {"groups": ["a"]}, user="bo").ok()
    assert changes_of(newest(admin)) == {"groups": ([], ["a"])}
    assert "hush" not in json.dumps(logged(admin))


def test_of_a_long_list_and_of_the_rules_only_the_difference_is_kept(admin, crm):
    many = [f"tool-{number}" for number in range(5000)]
    admin.patch(CRM, {"disabledTools": many}).ok()
    admin.patch(CRM, {"disabledTools": [*many[1:], "drop"]}).ok()
    assert changes_of(newest(admin)) == {"disabledTools": (["…", "tool-0"], ["…", "drop"])}
    rules = [{"effect": "deny", "users": [str(number)]} for number in range(200)]
    admin.put("/v1/project/rules", {"rules": rules}).ok()
    assert list(changes_of(newest(admin)))[-2:] == ["rule 20", "180 more rules"]
    admin.put("/v1/project/rules", {"rules": [{"effect": "allow"}, *rules[:100], *rules[101:]]}).ok()
    assert changes_of(newest(admin)) == {"rule 1": (None, {"effect": "allow"}), "rule 101": (rules[100], None)}
    assert len(json.dumps(logged(admin))) < 10_000


def test_an_entry_says_whose_account_or_key_it_was(admin, ada, crm):
    admin.add_server("mail", crm, auth="headers")
    account = f"{CONNECTORS}/mail/accounts/{ada.add_account('mail', 'Work', 'hush')}"
    ada.patch(account, {"label": "Job", "headers": {"X-Key": "hush"}}).ok()
    assert changes_of(newest(ada)) == {"label": ("Work", "Job"), "credential": ()}
    admin.delete(account).ok(204)
    admin.delete(f"/v1/keys/{ada.key_id}").ok(204)
    revoked, removed, *_ = logged(admin)
    assert (removed["user"], removed["owner"], removed["accountLabel"]) == ("admin", "ada", "Job")
    assert (revoked["owner"], changes_of(revoked)["name"]) == ("ada", ("Laptop", None))
    assert "hush" not in json.dumps(logged(admin))


def test_a_call_names_its_key_or_client_even_when_it_waited(admin, bay, ada, crm):
    client = Client.registered(bay, client_name="Desk app")
    connected = client.using(client.connect(Browser.of(ada)))
    admin.put("/v1/project/rules", {"rules": [{"effect": "approve", "tools": ["crm/drop"]}]}).ok()
    for person in ada, connected:
        person.call("crm/find")
        admin.decide(person.call("crm/drop")).ok()
        bay.settle()
    calls = logged(admin, action="tool.call")
    assert [(each["keyKind"], each["keyName"]) for each in calls] == 2 * [("access", "Desk app")] + 2 * [
        ("api", "Laptop")
    ]
    assert calls[0]["grantId"] == calls[1]["grantId"] != calls[2]["grantId"] is None
    assert newest(admin, action="call.approve")["owner"] == "ada"


def test_a_refused_call_is_found_by_its_connector_and_tool_on_every_route(admin, ada, crm):
    admin.patch(CRM, {"groups": ["sales"]}).ok()
    ada.call("crm/drop")
    ada.mcp_call("crm_drop")
    ada.agent("toolbay_call", name="crm/drop")
    assert [each["outcome"] for each in logged(admin, connectionKey="crm", toolName="drop")] == 3 * ["TOOL_NOT_ENABLED"]
    ada.call("none/drop")
    assert len(logged(ada, connectionKey="crm")) == 3 * len(
        logged(ada, connectionKey="none")
    )  # so neither is told apart


def test_a_member_reads_no_settings_that_they_changed_with_an_admins_key(admin, crm):
    admin.put("/v1/project/rules", {"rules": [{"effect": "deny", "reason": "For admins' eyes."}]}).ok()
    assert newest(admin.new_key("admin"), action="rules")["changes"] == []


def test_a_page_reads_a_bounded_number_of_entries_and_a_change_is_found_behind_any_number_of_calls(
    admin, bay, crm, wait
):
    wait(10)
    write_calls(admin, 6000, time.time())
    wait(600)
    reader = admin.on(bay.another_process(tap=(read := ItemsRead())))

    def first_page(most_read, **filters):
        read.count = 0
        page = reader.get("/v1/activity", **filters).ok()
        assert 0 < read.count <= most_read
        return [each["action"] for each in page["activity"]], bool(page["nextCursor"])

    for filters in {"toolName": "drop"}, {"action": "connector"}:
        assert first_page(3000, **filters) == ([], True)
    assert len(logged(admin, action="connector")) == 1
    assert first_page(20, until=iso(time.time() - 605)) == (["connector.create"], False)
    bay.tick()
    admin.patch(CRM, {"readOnly": True}).ok()
    actions = ["connector.update", "connector.create"]
    assert first_page(250, action="connector") == (actions, False)
    assert [each["action"] for each in logged(admin, action="connector", limit=1)] == actions


def test_a_change_is_found_that_was_made_after_the_clock_was_set_back(admin, bay, crm, noon, wait):
    wait(3600)
    admin.call("crm/find")
    wait(600)
    bay.tick()
    wait(-3600)
    admin.new_key("ada")
    wait(3 * 3600)
    bay.tick()
    assert [each["owner"] for each in logged(admin, action="key")] == ["ada"]


def test_keys_say_who_made_them_and_when_they_last_acted_and_a_read_writes_nothing(admin, bay, ada, crm, wait):
    def of_ada():
        return next(
            (each["madeBy"], each["lastUsedAt"]) for each in admin.get("/v1/keys").ok()["keys"] if each["user"] == "ada"
        )

    ada.search("find")
    assert of_ada() == ("admin", None)
    ada.call("crm/find")
    assert of_ada() == ("admin", at := newest(ada)["at"])
    write_calls(admin, 300, time.time())
    wait(600)
    bay.tick()
    assert of_ada() == ("admin", at)


class TestAuditLines:
    @pytest.fixture
    def lines(self, capsys):
        return lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines() if '"activity"' in line]

    def test_each_entry_is_one_line_with_the_apis_fields(self, admin, bay, crm, lines):
        assert lines() == []
        loud = admin.on(bay.another_process(audit_log="on"))
        replace(loud, acting_as="zoë").call("crm/x\ny", {"secret": "hush"})
        loud.patch(CRM, {"readOnly": True}).ok()
        expected = [{"message": "activity", "projectId": admin.project_id, **each} for each in logged(admin)[:2]]
        assert lines() == expected[::-1]

    def test_a_change_that_is_tried_again_gives_one_line(self, admin, bay, crm, lines):
        tap = once_before("table.write", lambda: admin.patch(CRM, {"category": "sales"}).ok())
        admin.on(bay.another_process(tap=tap, audit_log="on")).patch(CRM, {"readOnly": True}).ok()
        assert [each["changes"] for each in lines()] == [[{"setting": "readOnly", "before": False, "after": True}]]

    def test_a_call_has_its_line_when_the_table_does_not_take_its_entry(self, admin, bay, crm, lines):
        def tap(name, run):
            if name == "table.append":
                raise Unavailable("Down.")
            return run()

        assert admin.on(bay.another_process(tap=tap, audit_log="on")).call("crm/find")["ok"]
        assert [each["subject"] for each in lines()] == ["find"]
