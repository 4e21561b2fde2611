"""What listing and search cost, counted in requests, items and imports."""

import json
import os
import subprocess
import sys

import pytest
from botocore.exceptions import EndpointConnectionError

from tests.parts.gateway import CONNECTORS, SEARCH
from tests.parts.taps import ItemsRead
from tests.parts.upstream import Upstream, tool
from toolbay.domain.accounts import Account
from toolbay.domain.ids import new_id
from toolbay.services.catalog import shared_records
from toolbay.services.connectors import accounts
from toolbay.services.identity import keys
from toolbay.storage.layout import Layout
from toolbay_cli.local.router import http_event

READS = {
    "listing": lambda person: person.get(CONNECTORS).ok(),
    "search": lambda person: person.search("find"),
    "one schema": lambda person: person.search("find", namespace="crm", includeInputSchema=True),
    "search over MCP": lambda person: person.mcp_call("toolbay_search", {"query": "find"}),
    "listing over MCP": lambda person: person.mcp_call("mcpgate_list_connectors"),
}


def member_with_an_account(bay):
    admin = bay.new_project()
    with Upstream([tool("find")]) as server:
        admin.add_server("crm", server, auth="headers")
        (member := admin.new_key("member")).add_account("crm", "own")
    return admin, member


def on_each_request(aws_bay, hook, services=("dynamodb", "s3", "sqs", "kms", "events")):
    for service in services:
        aws_bay.resources.clients[service].meta.events.register("before-send", hook)


def test_a_warm_read_is_one_dynamodb_round_trip_and_no_other(aws_bay):
    admin, member = member_with_an_account(aws_bay)
    sent = []
    on_each_request(aws_bay, lambda event_name, **_: sent.append(event_name))
    for name, read in READS.items():
        read(member)
        admin.new_key("someone else")
        sent.clear()
        read(member)
        assert sent == ["before-send.dynamodb.BatchGetItem"], name


@pytest.mark.parametrize("service", ["dynamodb", "s3"])
def test_an_outage_is_a_503_and_never_an_empty_list(aws_bay, service, monkeypatch):
    def down(**_):
        raise EndpointConnectionError(endpoint_url="")

    _, member = member_with_an_account(aws_bay)
    cold = member.on(aws_bay.another_process())
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    on_each_request(aws_bay, down, [service])
    for reply in cold.get(CONNECTORS), cold.get(SEARCH, query="find"):
        assert (reply.ok(503)["code"], reply.headers["retry-after"]) == ("UNAVAILABLE", "2")
    assert "result" not in cold.rpc("tools/list").json


def add_users(admin, count):
    """Each with a key and an account, written in bulk."""
    gateway, layout = admin.bay.gateway, Layout(admin.project_id)
    connector = gateway.records.value(layout.connectors["crm"])
    writes = []
    for user in map(str, range(count)):
        account = Account(new_id("acct_"), "crm", connector.generation, user, "own")
        writes += [*keys.mint(admin.project_id, user, "member").writes, *accounts.insert(layout, connector, account)]
    gateway.backend.table.append(writes)


def items_read(person, read):
    read(person.on(person.bay.another_process(tap=(items := ItemsRead()))))
    return items.count


def test_a_cold_read_takes_no_more_items_among_ten_thousand_users_than_among_ten(bay):
    (few, one_of_few), (many, one_of_many) = member_with_an_account(bay), member_with_an_account(bay)
    add_users(few, 10)
    add_users(many, 10_000)
    for name, read in READS.items():
        assert 0 < items_read(one_of_few, read) == items_read(one_of_many, read), name


@pytest.mark.parametrize(
    ("function", "target", "unwanted"),
    [
        ("list_connectors", CONNECTORS, {"numpy", "mcp"}),
        ("search_tools", f"{SEARCH}?query=find", {"mcp", "rank_bm25", "onnxruntime"}),
    ],
)
def test_a_function_imports_only_what_it_needs(admin, tmp_path, function, target, unwanted):
    admin.add_catalog("crm", [tool("find")])
    script = (
        f"import sys, json; from toolbay_functions.{function}.app import handler;"
        "print(json.dumps([handler(json.load(sys.stdin), None)['body'], list(sys.modules)]))"
    )
    event = json.dumps(http_event("GET", target, admin.headers.items()))
    environment = os.environ | {"TOOLBAY_DATA": str(tmp_path / "data"), "TOOLBAY_SEMANTIC": ""}
    ran = subprocess.run([sys.executable, "-c", script], input=event, env=environment, capture_output=True, text=True)
    body, modules = json.loads(ran.stdout)
    assert "crm" in body
    assert not unwanted & set(modules)


def test_a_large_project_is_read_from_a_few_items_and_its_copy_is_never_used_once_out_of_date(any_bay, monkeypatch):
    def cold(read):
        return read(admin.on(any_bay.another_process()))

    monkeypatch.setattr(shared_records, "_CONNECTORS_WORTH_PACKING", 12)
    monkeypatch.setattr(shared_records, "_PART_CHARACTERS", 1000)
    admin = any_bay.new_project()
    for number in range(12):
        admin.put(f"{CONNECTORS}/c{number}", {"description": "Ünïcode,\nin two lines\0"}).ok()
    admin.upload("c0", [tool("find")])
    copied = cold(READS["listing"])
    assert items_read(admin, READS["search"]) < 12

    admin.patch(f"{CONNECTORS}/c0", {"disabledTools": ["find"]}).ok()
    assert (cold(READS["search"])["total"], items_read(admin, READS["search"]) > 24) == (0, True)
    admin.patch(f"{CONNECTORS}/c0", {"disabledTools": None}).ok()
    assert cold(READS["listing"]) == copied
    any_bay.tick()
    assert items_read(admin, READS["search"]) < 12
