import os
import sys
from dataclasses import replace

from tests.parts import upstream_stdio
from tests.parts.gateway import CONNECTORS
from tests.web.dashboard.visitor import Visitor
from toolbay.domain.connectors import Command
from toolbay.services.connectors.configure import Launch, put_connector
from toolbay.services.identity.authentication import identify


def add_command(admin, *arguments):
    launch = Launch(Command(sys.executable, ("-I", upstream_stdio.__file__, *arguments), "/", os.defpath), {})
    put_connector(admin.bay.gateway, identify(admin.bay.gateway, admin.key), "local", {}, launch=launch)
    admin.bay.settle()


def test_only_an_admin_is_told_what_a_crashed_process_had_logged(admin):
    add_command(admin, "verbose")
    ana, bo = admin.new_key("ana"), admin.new_key("bo")

    def error_of(person):
        assert ana.call("local/whoami", {"note": "confidential"})["ok"]
        return person.call("local/crash")["message"]

    assert "confidential" in error_of(admin)
    told = "The server's process exited with status 1. The call may have run, so check before repeating it."
    assert error_of(bo) == error_of(replace(admin, acting_as="bo")) == told


def test_only_an_admin_is_told_what_a_process_logged_before_its_refresh_failed(admin):
    def seen_by(person):
        page = Visitor.of(person).get("/dashboard/connectors/local")
        return person.get(f"{CONNECTORS}/local/accounts").body.decode(), page.text

    add_command(admin, "broken")
    bo = admin.new_key("bo")
    assert all("confidential" in text for text in seen_by(admin))
    for text in (*seen_by(bo), bo.call("local/whoami")["message"]):
        assert "An admin can see why" in text
        assert "confidential" not in text
