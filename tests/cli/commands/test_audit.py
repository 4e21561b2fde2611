import csv
import io
import time
from dataclasses import replace

from tests.parts.gateway import Person
from tests.services.audit.conftest import write_calls
from toolbay_cli.local.folder import open_folder


def test_activity_is_filtered_and_says_what_changed_and_with_which_key(toolbay, crm, anywhere):
    toolbay("connectors", "add", "crm", crm.url)
    toolbay("connectors", "set", "crm", "--group", "sales", "--forward-identity")
    toolbay("call", "crm/find_contact", "--as", "ada", code=1)
    toolbay("call", "crm/find_contact")
    (line,) = toolbay("activity", "--tool", "crm/find_contact", "--outcome", "error", "--since", "1h").out.splitlines()[
        1:
    ]
    assert all(
        words in line for words in ("ada (by admin)", "First admin key …", "TOOL_NOT_ENABLED", "crm find_contact")
    )
    changed = toolbay("activity", "--connector", "crm", "--action", "connector.update", "--user", "admin").out
    assert '(groups: null -> ["sales"]; forwardIdentity: false -> true)' in changed
    assert toolbay("activity", "--until", "1h", "--json").json == {"activity": []}
    assert "key.create" in toolbay("activity", "--action", "keys").err
    assert "2026-03-31" in toolbay("activity", "--since", "last week", code=2).err
    assert "--limit" in toolbay("activity", "--limit", 1).err


def test_usage_is_a_table_or_csv_in_which_a_name_stays_text(toolbay, admin, crm, at_url):
    admin.add_server("crm", crm)
    names = ["=1+1", "+x", "-x", "@x", 'a,"b";=c', " =padded", "名前"]
    for name in [*names, "名前"]:
        admin.new_key(name).call("crm/find_contact")
    replace(admin, acting_as="bo").call("crm/x\n=cmd")
    heading, *rows = csv.reader(io.StringIO(toolbay("usage", "--by", "user", "--csv").out))
    assert heading == ["name", "calls", "errors", "totalMs", "averageMs", "maxMs"]
    assert rows[0][:3] == ["名前", "2", "0"]
    assert {row[0] for row in rows} == {"'=1+1", "'+x", "'-x", "'@x", 'a,"b";=c', "'=padded", "名前", "bo"}
    assert toolbay("usage", "--by", "tool", "--csv").out.splitlines()[2].startswith('"crm/x =cmd",1,1,0,')
    shown = toolbay("usage", "--by", "tool", "--since", "7d")
    assert (shown.rows["8"].endswith("crm/find_contact"), "9 calls from" in shown.err) == (True, True)
    assert "No calls" in toolbay("usage", "--until", "2020-01-01").err


def test_usage_catches_up_on_a_data_folder_that_no_server_has_counted(toolbay, tmp_path):
    with open_folder(tmp_path / "own", semantic="off") as folder:
        write_calls(
            Person(folder, folder.project_id, None),
            2500,
            time.time() - 600,
            user=lambda number: f"user-{number % 1200}",
        )
    report = toolbay("usage", "--by", "user", "--json").json
    assert (len(report["rows"]), sum(row["calls"] for row in report["rows"]), report["countedUntil"]) == (
        1200,
        2500,
        None,
    )
