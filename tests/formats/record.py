"""Records what this release stores, for every later one to open. It takes the new folder's name, and needs Node.

Both back ends get the same project. An emulator's KMS key does not outlive it, so on AWS too a key file seals.
"""

import json
import shutil
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.parts.api import ORDERS, Api, add_api, reply
from tests.parts.aws_targets import AWS, FUNCTION, ROLE
from tests.parts.emulator import start_emulator
from tests.parts.gateway import CALL, CONNECTORS, SEARCH, Bay, embedded_bay
from tests.parts.language_model import LanguageModel
from tests.parts.oauth import AuthorizationServer, protected_upstream
from tests.parts.upstream import Upstream, form, input_required, tool
from tests.services.connectors.browser import Browser
from tests.services.oauth_server import parties
from tests.web.dashboard.visitor import Visitor
from toolbay.domain.connectors import Command
from toolbay.services.audit import counting
from toolbay.services.connectors import configure
from toolbay.services.identity import authentication
from toolbay.storage.embedded.data_keys import FileDataKeys
from toolbay_cli.local import backups

TOOLS = [tool("find", "Find a café’s 名前.", read_only=True, title="Find"), tool("write"), tool("drop")]


def main():
    (folder := Path(__file__).with_name(sys.argv[1])).mkdir()
    with embedded_bay(folder / "data") as bay:
        admin = fill(bay, folder / "data.answers.json")
    write(folder / "data/credentials.json", {"projectId": admin.project_id, "apiKey": admin.key})
    backups.back_up(folder / "data", folder / "backup.tar.gz")

    (dump := folder / "aws").mkdir()
    shutil.copy(folder / "data/master.key", dump)
    with TemporaryDirectory() as scratch, start_emulator(Path(scratch)) as emulator:
        aws = emulator.provision()
        with closing(Bay(replace(aws.backend, data_keys=FileDataKeys(dump / "master.key")), aws.take)) as bay:
            fill(bay, folder / "aws.answers.json")
        write(dump / "items.json", emulator.clients["dynamodb"].scan(TableName=aws.name)["Items"])
        for name in aws.backend.blobs.names(""):
            (dump / "blobs" / name).parent.mkdir(parents=True, exist_ok=True)
            (dump / "blobs" / name).write_bytes(aws.backend.blobs.get(name))


def fill(bay, file):
    admin = bay.new_project("Stored ünïcode")
    admin.patch("/v1/project", {"public": True, "catalog": False, "returnOrigins": ["https://app.example.com"]}).ok()
    admin.patch("/v1/project", {"resultCharacters": 5000}).ok()
    member, reader = admin.new_key("member@example.com"), admin.new_key("reader", readOnly=True, expiresIn=86400)
    admin.add_catalog("files", TOOLS[:2], reviewChanges=True, displayName="Files", category="storage")
    admin.upload("files", [*TOOLS[1:], tool("later")])
    admin.post(f"{CONNECTORS}/files/changes/approve", _first_held(admin)).ok()
    admin.put(f"{CONNECTORS}/files/examples", {"examples": {"write": ["jot this down"]}}).ok()
    _generate_examples(admin)
    launch = configure.Launch(Command("false", ("--flag",), "/", "/usr/bin:/bin"), {"TOKEN": "made-up"})
    configure.put_connector(bay.gateway, authentication.identify(bay.gateway, admin.key), "local", {}, launch=launch)
    with (
        Upstream(TOOLS, instructions="Amounts are in cents.") as crm,
        Upstream([tool("ask"), tool("link")], results=_DESK_RESULTS, others=_DESK_LISTS) as desk,
        Api() as api,
        AuthorizationServer() as authority,
        protected_upstream(authority, TOOLS) as mail,
    ):
        admin.add_server(
            "crm", crm, auth="headers", disabledTools=["drop"], readOnlyTools=["write"], checkArguments=False
        )
        admin.add_account("crm", "team", "made-up-team", shared=True)
        member.add_account("crm", "work", "made-up-work")
        crm.tools_for["made-up-few"] = TOOLS[:1]
        admin.add_account("crm", "few", "made-up-few")
        member.patch(f"{CONNECTORS}/crm/accounts/{member.add_account('crm', 'home')}", {"isDefault": True}).ok()
        admin.add_server("mail", mail, auth="oauth", oauth={"authorizationParams": {"ui_locales": "en"}})
        Browser(member).connect("member@example.com", key="mail")
        client = parties.Client.registered(bay)
        tokens = client.refresh(client.connect(parties.Browser.of(member))).ok()
        _add_apis_and_a_function(admin, member, api)
        narrowed = _restrict(admin)
        stored_calls = _store_calls(admin, member, desk)
        _count_usage(admin, member, api)
        pages = _use_the_dashboard(admin, member)
        asked = [(person, path, None) for person in (admin, member, reader) for path in _READ_BY_ALL]
        asked += [(narrowed, CONNECTORS, None), (narrowed, CALL, {"connectionKey": "crm", "toolName": "write"})]
        asked += [(admin, path, None) for path in _READ_BY_ADMINS]
        asked += [
            (member, path, None)
            for path in (*stored_calls, f"{CONNECTORS}/desk/resources", f"{CONNECTORS}/desk/prompts")
        ]
        asked += [(member, CALL, {"connectionKey": key, "toolName": "find"}) for key in ("crm", "mail")]
        asked += [(client.using(tokens), CALL, {"connectionKey": "crm", "toolName": "find", "account": "team"})]
        asked.sort(key=lambda each: each[2] is not None)
        answers = [
            [person.key, path, body, person.send("POST" if body else "GET", path, body).ok()]
            for person, path, body in reversed(asked)  # the calls first, so that the reads see all that is stored
        ][::-1]
    refresh = {"client": client.id, "refresh_token": tokens["refresh_token"]}
    write(file, {"at": time.time(), "answers": answers, "refresh": refresh, "pages": pages})
    return admin


def _add_apis_and_a_function(admin, member, api):
    schemes = {"components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "key"}}}}
    add_api(admin, api, ORDERS | schemes, auth="headers")
    member.post(f"{CONNECTORS}/shop/accounts", {"label": "work", "query": {"key": "made-up-key"}}).ok(201)
    api.answers |= {"/spec": reply(ORDERS), "/token": reply({"access_token": "made-up-token"})}
    oauth = {
        "grant": "client_credentials",
        "tokenUrl": f"{api.origin}/token",
        "clientId": "a",
        "clientSecret": "made-up",
    }
    admin.add_server("live", api, kind="openapi", documentUrl=f"{api.origin}/spec", auth="oauth", oauth=oauth)
    function = {"kind": "lambda", "functionArn": FUNCTION, "convention": "agentcore", "auth": "aws", "aws": AWS}
    admin.on(admin.bay.another_process(target_role_arns=(ROLE,))).add_catalog("function", TOOLS[:1], **function)


def _restrict(admin):
    admin.patch("/v1/users", {"groups": ["sales", "ünïcode"]}, user="member@example.com").ok()
    admin.patch("/v1/users", {"groups": ["sales"]}, user="reader").ok()
    admin.patch(f"{CONNECTORS}/crm", {"groups": ["sales"], "callsPerMinute": 100}).ok()
    admin.patch("/v1/project", {"callsPerMinute": 1000}).ok()
    rules = [
        {"effect": "allow", "tools": ["crm/write"], "groups": ["sales"], "arguments": {"required": ["id"]}},
        {"effect": "deny", "tools": ["*/write"], "risk": ["read"], "users": ["member@example.com"], "reason": "No."},
    ]
    admin.put("/v1/project/rules", {"rules": rules}).ok()
    admin.bay.settle()
    return admin.new_key("member@example.com", tools=["crm/w*"])


def _store_calls(admin, member, desk):
    """One that awaits approval, one with a question, one that is done and one that was denied."""
    admin.add_server("desk", desk, questions=True, resources=True, prompts=True, timeoutSeconds=60)
    rule = {"effect": "approve", "tools": ["desk/*"], "approvers": ["finance"], "reason": "Ask."}
    admin.put("/v1/project/rules", {"rules": [*admin.get("/v1/project/rules").ok()["rules"], rule]}).ok()
    calls = [member.call(f"desk/{name}", {"n": n, "é": "名"}) for n, name in enumerate(["link", "ask", "link", "link"])]
    for call, approve in zip(calls[1:], [True, True, False], strict=True):
        admin.decide(call, approve).ok()
    admin.bay.settle()
    return ["/v1/calls", *(f"/v1/calls/{call['callId']}" for call in calls)]


def _count_usage(admin, member, api):
    add_api(admin, api, key="told", forwardIdentity=True)
    trace = {"traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}
    for key, name in ("told", "listOrders"), ("desk", "link"):
        member.send("POST", CALL, {"connectionKey": key, "toolName": name}, trace).ok()
    with patch.object(counting, "SETTLE_SECONDS", 0):
        counting.count_usage(admin.bay.gateway, admin.project_id)
    admin.bay.settle()


def _use_the_dashboard(admin, member):
    """Pages that show a stored record, each as its cookies, its path and words on it."""
    runner, asked = (
        Visitor.of(member),
        {"user": "reader", "connectionKey": "crm", "returnUrl": "https://app.example.com"},
    )
    form = runner.get("/dashboard/tools/crm_find").form("Run")
    ran = runner.send("POST", form.action, form.fields).onward.partition("#")[0]
    invited = Visitor(admin.bay).on(admin.post("/v1/sign-in-links", asked).ok(201)["url"])
    opened = invited.press("Continue as reader").form("Connect").action
    return [[runner.cookies, ran, "Result"], [invited.cookies, opened, "Cancel"]]


def _generate_examples(admin):
    with LanguageModel() as model:
        writer = admin.on(admin.bay.another_process(llm_model="tiny", llm_url=f"{model.origin}/v1"))
        for is_on in True, False:
            writer.patch("/v1/project", {"generateExamples": is_on}).ok()
            writer.bay.settle()


def _first_held(admin):
    held = admin.get(f"{CONNECTORS}/files/changes", held=True).ok()["changes"][0]
    return {"toolName": held["toolName"], "hash": held["hash"]}


def write(file, value):
    file.write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")


_DESK_RESULTS = {
    "ask": input_required("state", name=form("Your name?", name={"type": "string"})),
    "link": {"content": [{"type": "resource_link", "uri": "desk://7", "name": "Seven"}]},
}
_DESK_LISTS = {
    "resources/list": {"resources": [{"uri": "desk://faq", "name": "FAQ"}]},
    "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "desk://tickets/{id}", "name": "Ticket"}]},
    "prompts/list": {"prompts": [{"name": "triage", "arguments": [{"name": "ticket"}]}]},
}
_READ_BY_ALL = [CONNECTORS, f"{SEARCH}?namespace=crm", f"{CONNECTORS}/crm/accounts", "/v1/keys", "/v1/activity"]
_READ_BY_ADMINS = [
    *(f"{CONNECTORS}/{key}" for key in ("crm", "files", "local", "mail", "shop", "live", "function", "told")),
    *(
        f"{CONNECTORS}/{part}"
        for part in ("crm/snapshot", "files/snapshot", "files/changes", "files/examples", "live/snapshot")
    ),
    "/v1/project",
    "/v1/project/rules",
    "/v1/users",
    "/v1/activity?action=connector",
    *(f"/v1/usage?by={by}" for by in ("day", "user", "connector", "tool")),
    "/v1/leftovers?user=admin",
]

if __name__ == "__main__":
    main()
