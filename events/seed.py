"""Gives an empty emulator on this machine the resources of env.json, and the project that the sample events name.

python -m events.seed [PORT]
"""

import json
import sys
import time
from pathlib import Path

from tests.parts.emulator import Emulator
from toolbay.domain.keys import Caller, Key, Token
from toolbay.domain.projects import Project
from toolbay.services.connectors.configure import put_connector
from toolbay.services.indexing.build import build
from toolbay.services.refresh.uploads import upload_snapshot
from toolbay.settings import Settings
from toolbay.storage.layout import PROJECT_IDS, Layout
from toolbay.wiring import make_gateway

EVENTS = Path(__file__).parent
TOOLS = [
    {"name": "create_issue", "description": "Create an issue in the tracker."},
    {"name": "list_issues", "description": "List the open issues.", "annotations": {"readOnlyHint": True}},
]


def seed(emulator: Emulator) -> Token:
    name = json.loads((EVENTS / "env.json").read_text())["Parameters"]["TOOLBAY_TABLE"]
    header = json.loads((EVENTS / "search_tools.json").read_text())["headers"]["authorization"]
    token = Token.parse(header.removeprefix("Bearer "))
    gateway = make_gateway(Settings(table=name), emulator.provision(name).backend)
    layout, admin = Layout(token.project_id), Caller(token.project_id, "admin", "admin")
    key = Key(token.key_id, admin.user, admin.role, token.secret_hash, time.time(), makes_keys=True)
    gateway.records.commit(
        PROJECT_IDS[token.project_id].create(token.project_id),
        layout.project.create(Project(token.project_id, "Sample")),
        layout.keys()[key.id].create(key),
    )
    put_connector(gateway, admin, "tracker", {"display_name": "Tracker"})
    upload_snapshot(gateway, admin, "tracker", TOOLS)
    build(gateway, layout)
    return token


if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 4566
    print(f"The sample project's key is {seed(Emulator(f'http://127.0.0.1:{port}')).text}")
