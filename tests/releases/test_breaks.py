"""The comparison, tried on a real record with one thing changed. A change is a path of keys, then the new value."""

import json
from copy import deepcopy
from functools import reduce

import pytest

from tests.releases.breaks import list_breaks
from tests.releases.record import read_record

RELEASE = read_record("330aa17")
GONE = object()

STRING, NULL = {"type": "string"}, {"type": "null"}
NULLABLE = {"anyOf": [STRING, NULL]}
OPTIONAL = {"required": False, "multiple": False, "schema": STRING}
REQUIRED = OPTIONAL | {"required": True}
KEYWORD = {"name": "new", "kind": "KEYWORD_ONLY"}

SEARCH = "openapi paths /v1/mcp-connectors/tools/search get"
CALL = "openapi paths /v1/mcp-connectors/tools/call post"
HEALTH = "openapi paths /healthz get"
LIMIT = f"{SEARCH} parameters 2"
SCHEMAS = "openapi components schemas"
NEW_KEY = f"{SCHEMAS} NewKey properties"
KEY = f"{SCHEMAS} CreatedKey properties"
CALL_KEY = f"{SCHEMAS} CallBody properties connectionKey"
TOOL = "mcp /mcp toolbay_read"
SERVE = "commands toolbay_serve options"
PARAMETERS = "template Parameters"
METHODS = "client methods"


def plus(*more):
    return lambda values: [*values, *more]


def swap_first_two(values):
    return [values[1], values[0], *values[2:]]


# The path, its new value or a function of the old one, and what the report must say.
BREAKS = [
    ("openapi paths /healthz", GONE, "GET /healthz: removed"),
    ("openapi paths /v1/keys post", GONE, "POST /v1/keys: removed"),
    (f"{HEALTH} operationId", GONE, "GET /healthz: operationId changed from 'health.get' to None"),
    (f"{HEALTH} responses 200", GONE, "GET /healthz 200: removed"),
    (f"{HEALTH} responses 200 content", {}, "GET /healthz 200 application/json: removed"),
    (f"{HEALTH} security", [{"apiKey": []}], "GET /healthz: anonymous access removed"),
    (f"{HEALTH} requestBody", {"required": True}, "GET /healthz body: now required"),
    (f"{SEARCH} security 1", GONE, "search: anonymous access removed"),
    (f"{CALL} security", [{"other": []}], "call: apiKey access removed"),
    (f"{SEARCH} parameters", plus({"name": "new", "in": "query", "required": True}), "query new: now required"),
    (LIMIT, GONE, "search query limit: removed"),
    (f"{LIMIT} in", "header", "query limit: removed"),
    (f"{LIMIT} required", True, "query limit: now required"),
    (f"{LIMIT} schema default", 20, "query limit: default changed from 10 to 20"),
    (f"{LIMIT} schema maximum", 99, "query limit: tighter maximum"),
    (f"{LIMIT} schema minimum", 2, "query limit: tighter minimum"),
    (f"{LIMIT} schema exclusiveMaximum", 100, "query limit: tighter maximum"),
    (f"{LIMIT} schema multipleOf", 5, "query limit: new or changed multipleOf"),
    (f"{LIMIT} schema enum", [10], "query limit: now takes only [10]"),
    ("openapi components parameters actingUser name", "User", "header Toolbay-User: removed"),
    (f"{NEW_KEY} role", GONE, "POST /v1/keys body.role: removed"),
    (f"{NEW_KEY} role enum", ["member"], "body.role: value 'admin' removed"),
    (f"{NEW_KEY} name anyOf 1", GONE, "body.name: no longer takes null"),
    (f"{NEW_KEY} name anyOf 0 maxLength", 10, "body.name: tighter maxLength"),
    (f"{NEW_KEY} name anyOf 0 pattern", "^a", "body.name: pattern may be tighter"),
    (f"{SCHEMAS} NewKey required", ["name"], "body.name: now required"),
    (f"{CALL_KEY} pattern", "^[a-z]+$", "body.connectionKey: pattern may be tighter"),
    (f"{SCHEMAS} OAuthBody properties scopes items minLength", 2, "body.oauth.scopes[]: tighter minLength"),
    (f"{SCHEMAS} OAuthBody properties scopes minItems", 1, "body.oauth.scopes: tighter minItems"),
    (f"{SCHEMAS} SnapshotBody additionalProperties", False, "snapshot body.*: no longer takes any value"),
    (f"{KEY} apiKey", GONE, "POST /v1/keys 201.apiKey: removed"),
    (f"{KEY} apiKey", NULLABLE, "201.apiKey: may now be null"),
    (f"{KEY} apiKey type", ["string", "null"], "201.apiKey: may now be null"),
    (f"{KEY} apiKey", {}, "201.apiKey: may now be any value"),
    (f"{KEY} createdAt format", GONE, "201.createdAt: no longer a date-time"),
    (f"{KEY} role enum", ["owner", "member"], "201.role: value 'admin' removed"),
    (f"{SCHEMAS} Health required", [], "GET /healthz 200.status: may now be missing"),
    (f"{SCHEMAS} SearchAnswer properties total type", "number", "200.total: may now be number"),
    (f"{SCHEMAS} ToolHit properties inputSchema", GONE, "200.tools[].inputSchema: removed"),
    (f"{SCHEMAS} Failed properties resultUrl", GONE, "call 200.resultUrl: removed"),
    (f"{SCHEMAS} ErrorAnswer properties code", GONE, "GET /healthz 4XX.code: removed"),
    (f"{CALL} responses 200 content application/json schema anyOf 1", GONE, "call 200.code: removed"),
    ("mcp /mcp/search toolbay_call", GONE, "/mcp/search toolbay_call: removed"),
    (f"{TOOL} inputSchema properties account", GONE, "/mcp toolbay_read.account: removed"),
    (f"{TOOL} inputSchema required", plus("account"), "toolbay_read.account: now required"),
    (f"{TOOL} annotations readOnlyHint", False, "toolbay_read: readOnlyHint changed from True to False"),
    ("commands toolbay_serve", GONE, "toolbay serve: removed"),
    ("commands toolbay_keys defaultCommand", "create", "toolbay keys: defaultCommand changed"),
    (f"{SERVE} --port", GONE, "toolbay serve --port: removed"),
    (f"{SERVE} --port required", True, "--port: now required"),
    (f"{SERVE} --port schema default", 80, "--port: default changed from 8740 to 80"),
    (f"{SERVE} --port schema minimum", 1, "--port: tighter minimum"),
    (f"{SERVE} --host schema type", "integer", "--host: no longer takes string"),
    (f"{SERVE} --new", REQUIRED | {"flags": ["--new"]}, "toolbay serve --new: now required"),
    ("commands toolbay_search options --namespace flags", ["--namespace"], "--namespace spelling -n: removed"),
    ("commands toolbay_search options --ranking schema enum", ["bm25"], "--ranking: value 'hybrid' removed"),
    ("commands toolbay_project_set options --public offFlags", [], "--public spelling --private: removed"),
    ("commands toolbay_project_set options --return-origin multiple", False, "origin: no longer takes several"),
    ("commands toolbay_export arguments 0", GONE, "toolbay export <file>: removed"),
    ("commands toolbay_export arguments 0 required", True, "<file>: now required"),
    ("commands toolbay_eval arguments", swap_first_two, "toolbay eval <catalog>: moved"),
    ("commands toolbay_eval arguments", plus(REQUIRED | {"name": "new"}), "<new>: now required"),
    (f"{PARAMETERS} AlarmEmail", GONE, "Parameters.AlarmEmail: removed"),
    (f"{PARAMETERS} AlarmEmail Default", GONE, "AlarmEmail: now required"),
    (f"{PARAMETERS} AlarmEmail Type", "Number", "AlarmEmail: no longer takes String"),
    (f"{PARAMETERS} AlarmEmail AllowedPattern", ".+@.+", "AlarmEmail: pattern may be tighter"),
    (f"{PARAMETERS} Architecture AllowedValues", ["x86_64"], "Architecture: value 'arm64' removed"),
    (f"{PARAMETERS} GrantDays Default", 7, "GrantDays: default changed from '30' to '7'"),
    (f"{PARAMETERS} GrantDays MinValue", 2, "GrantDays: tighter minimum"),
    (f"{PARAMETERS} GrantDays MaxValue", 90, "GrantDays: tighter maximum"),
    (f"{PARAMETERS} New", {"Type": "String"}, "Parameters.New: now required"),
    ("template Outputs 0", GONE, "Outputs.Url: removed"),
    ("settings properties trace", GONE, "Settings.trace: removed"),
    ("settings properties model default", "other", "Settings.model: default changed from None to 'other'"),
    ("settings properties grant_days type", "integer", "Settings.grant_days: no longer takes number"),
    ("settings properties grant_days exclusiveMinimum", 1, "Settings.grant_days: tighter minimum"),
    ("client names 0", GONE, "toolbay.client.Client: removed"),
    ("client ConnectorSettings url", GONE, "ConnectorSettings.url: removed"),
    ("client ConnectorSettings url required", True, "ConnectorSettings.url: now required"),
    (f"{METHODS} search", GONE, "Client.search: removed"),
    (f"{METHODS} search", plus(KEYWORD), "Client.search new: now required"),
    (f"{METHODS} search 0 name", "text", "Client.search query: removed"),
    (f"{METHODS} search 0 default", GONE, "query: now required"),
    (f"{METHODS} search 0 default", "*", "query: default changed from '' to '*'"),
    (f"{METHODS} search 0 kind", "KEYWORD_ONLY", "query: no longer at position 1"),
    (f"{METHODS} search 0 kind", "POSITIONAL_ONLY", "query: no longer a keyword"),
    (f"{METHODS} approve", swap_first_two, "Client.approve key: no longer at position 1"),
    (f"{METHODS} put_connector 2", GONE, "Client.put_connector **: removed"),
    ("errors NotFound", GONE, "NotFound: removed"),
    ("errors NotFound code", "MISSING", "NotFound: code changed from 'NOT_FOUND' to 'MISSING'"),
    ("errors NotFound status", 410, "NotFound: status changed from 404 to 410"),
    ("errors NotFound bases", ["Exception"], "NotFound base ToolbayError: removed"),
]

ADDITIONS = [
    ("openapi paths /new", {"get": {"responses": {}}}),
    (f"{HEALTH} summary", "Other words."),
    (f"{HEALTH} responses 304", {"description": "Not changed."}),
    (f"{CALL} security", []),
    (f"{CALL} requestBody required", False),
    (f"{CALL} responses 200 content application/json schema anyOf", swap_first_two),
    (f"{SEARCH} parameters", plus({"name": "new", "in": "query", "schema": STRING})),
    (f"{SEARCH} parameters", swap_first_two),
    (f"{LIMIT} schema maximum", 1000),
    (f"{LIMIT} schema minimum", GONE),
    (f"{LIMIT} schema type", "number"),
    (f"{LIMIT} schema description", "Other words."),
    (f"{NEW_KEY} new", STRING),
    (f"{NEW_KEY} role enum", plus("guest")),
    (f"{NEW_KEY} readOnly type", ["boolean", "null"]),
    (f"{SCHEMAS} NewKey additionalProperties", GONE),
    (f"{SCHEMAS} NewAccount required", []),
    (f"{CALL_KEY} pattern", GONE),
    (f"{CALL_KEY} pattern", lambda old: f"{old}|^_$"),
    (f"{KEY} new", NULLABLE),
    (f"{KEY} parent", {"$ref": "#/components/schemas/CreatedKey"}),
    (f"{KEY} role enum", plus("guest")),
    (f"{KEY} expiresAt anyOf 1", GONE),
    (f"{SCHEMAS} Failed properties code enum", plus("NEW")),
    (f"{SCHEMAS} SearchAnswer required", plus("hint")),
    ("mcp /mcp toolbay_new", {"inputSchema": {"type": "object"}}),
    (f"{TOOL} description", "Other words."),
    (f"{TOOL} inputSchema properties new", STRING),
    (f"{TOOL} outputSchema", {"type": "object"}),
    ("commands new", {"options": {}, "arguments": [REQUIRED | {"name": "new"}]}),
    (f"{SERVE} --new", OPTIONAL | {"flags": ["--new"]}),
    (f"{SERVE} --port flags", plus("-p")),
    (f"{SERVE} --host multiple", True),
    ("commands toolbay_eval arguments", plus(OPTIONAL | {"name": "new"})),
    ("commands toolbay_eval arguments 0 name", "renamed"),
    (f"{PARAMETERS} New", {"Type": "String", "Default": ""}),
    (f"{PARAMETERS} GrantDays Default", 30),
    (f"{PARAMETERS} GrantDays MinValue", 0),
    (f"{PARAMETERS} LogRetentionDays AllowedValues", plus(3)),
    ("template Outputs", plus("New")),
    ("settings properties new", STRING | {"default": ""}),
    ("settings properties grant_days", {"type": "number", "minimum": 0, "default": 30}),
    ("client names", plus("New")),
    ("client ConnectorSettings new", {"required": False}),
    (f"{METHODS} new", [KEYWORD]),
    (f"{METHODS} search", plus(KEYWORD | {"default": None})),
    (f"{METHODS} search 1 kind", "POSITIONAL_OR_KEYWORD"),
    (f"{METHODS} tool 0 default", ""),
    (f"{METHODS} put_connector 2 name", "renamed"),
    ("errors New", {"code": "NEW", "status": 418, "bases": ["ToolbayError", "Exception"]}),
]


def breaks_after(path, value):
    surface, *keys = path.split()
    if surface == "commands":
        keys[0] = keys[0].replace("_", " ")
    changed = deepcopy(RELEASE[surface])
    parent = reduce(lambda node, key: node[key_in(node, key)], keys[:-1], changed)
    key = key_in(parent, keys[-1])
    if value is GONE:
        del parent[key]
    else:
        parent[key] = value(parent[key]) if callable(value) else value
    assert changed != RELEASE[surface]
    return list_breaks(surface, RELEASE[surface], changed)


def key_in(node, key):
    return int(key) if isinstance(node, list) else key


@pytest.mark.parametrize(("path", "value", "expected"), BREAKS, ids=[each[2] for each in BREAKS])
def test_a_break_is_listed_with_its_place(path, value, expected):
    assert expected in "\n".join(breaks_after(path, value))


@pytest.mark.parametrize(("path", "value"), ADDITIONS, ids=[each[0] for each in ADDITIONS])
def test_an_addition_or_a_loosening_is_no_break(path, value):
    assert breaks_after(path, value) == []


def test_renaming_a_schema_is_no_break():
    old = RELEASE["openapi"]
    new = json.loads(json.dumps(old).replace('NewKey"', 'KeyBody"').replace('ToolHit"', 'Hit"'))
    assert {"KeyBody", "Hit"} <= new["components"]["schemas"].keys()
    assert list_breaks("openapi", old, new) == []


def test_renaming_an_option_is_no_break_while_its_old_spelling_works():
    new = deepcopy(RELEASE["commands"])
    options = new["toolbay serve"]["options"]
    options["--address"] = options.pop("--host") | {"flags": ["--address", "--host"]}
    assert list_breaks("commands", RELEASE["commands"], new) == []
