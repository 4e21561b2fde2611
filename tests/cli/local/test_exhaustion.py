"""`serve` when file descriptors or threads run out."""

import json
import socket
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import httpx2

from tests.cli.local.test_server import names
from tests.parts.gateway import CALL, SEARCH, eventually
from tests.parts.serve import Serve

MOST_FILES = 64
WITH_FEW_FILES = (
    f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({MOST_FILES}, {MOST_FILES}));"
    "from toolbay_cli.main import main; main()"
)
FIND = {"connectionKey": "crm", "toolName": "find_contact"}
REQUESTS = [
    ("GET", f"{SEARCH}?query=find", None),
    ("POST", CALL, FIND),
    ("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "crm_find_contact"}}),
]


def ask(served, method, path, body=None):
    headers = {"Authorization": f"Bearer {served.api_key}", "Content-Type": "application/json", "Accept": "*/*"}
    with closing(HTTPConnection("127.0.0.1", served.port, timeout=30)) as connection:
        connection.request(method, path, body and json.dumps(body).encode(), headers)
        response = connection.getresponse()
        return response.status, response.getheader("Retry-After"), json.load(response)


def test_without_file_descriptors_it_answers_503_and_then_recovers(tmp_path, crm):
    with Serve(tmp_path / "data", program=(sys.executable, "-c", WITH_FEW_FILES)) as served:
        served.client.put_connector("crm", url=crm.url)
        eventually(lambda: names(served.client, "find"))
        with ExitStack() as idle:
            for _ in range(MOST_FILES):
                idle.enter_context(socket.create_connection(("127.0.0.1", served.port)))
            status, retry_after, answer = ask(served, "GET", "/healthz")
            assert (status, retry_after, answer["code"]) == (503, "2", "UNAVAILABLE")

        crm.delay = 0.2
        with ThreadPoolExecutor(MOST_FILES) as pool:
            answers = list(pool.map(lambda request: ask(served, *request), REQUESTS * MOST_FILES))
        assert Counter(answer[:2] for answer in answers).keys() - {(200, None)} == {(503, "2")}
        assert not [answer for answer in answers if "MCP_ERROR" in str(answer) or "went wrong" in str(answer)]

        eventually(lambda: all(ask(served, *each)[0] == 200 for each in [("GET", "/healthz"), *REQUESTS]))
        served.client.put_connector("other", url=crm.url)
        eventually(lambda: "other/find_contact" in names(served.client, "find"))
    assert "socket.accept() out of system resource" not in served.output  # which asyncio logs without end


@contextmanager
def no_new_threads():
    """A limit on threads does not bind root, so this asks for a stack that no machine has."""
    usual = threading.stack_size(2**60)
    try:
        yield
    finally:
        threading.stack_size(usual)


def test_a_request_that_gets_no_thread_is_a_503_and_is_never_run(admin, crm):
    admin.add_server("crm", crm)
    with admin.bay.serving() as url, httpx2.Client(base_url=url, headers=admin.headers) as http:
        with no_new_threads():
            refused = http.post(CALL, json=FIND)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert http.post(CALL, json=FIND).json()["ok"]
    assert len(crm.calls) == 1


def test_a_call_is_a_503_while_the_upstream_loop_cannot_start(admin, crm):
    admin.add_server("crm", crm)
    cold = admin.on(admin.bay.another_process())
    with no_new_threads():
        assert "run out of threads" in cold.post(CALL, FIND).error(503)
    assert cold.post(CALL, FIND).ok()["ok"]
