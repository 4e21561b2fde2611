"""No test here connects to anything but its own server on loopback."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.responses import RedirectResponse, Response

from tests.parts.certificates import self_signed
from tests.parts.upstream import Upstream, tool
from tests.upstream.targets import call, known, target
from toolbay.domain.errors import BadRequest
from toolbay.upstream.errors import AddressRefused, UpstreamError
from toolbay.upstream.net import http
from toolbay.upstream.net.guard import Guard

REACHES = ["public", "private", "loopback"]


def allows(reach, address, *, encrypted=True):
    try:
        return Guard(reach, lambda _: [address]).addresses("server.test", encrypted=encrypted) == [address]
    except AddressRefused:
        return False


@pytest.mark.parametrize(
    ("addresses", "reaches"),
    [
        ("93.184.216.34 2606:2800:220:1::1", REACHES),
        ("10.0.0.1 172.31.255.1 192.168.1.1 100.64.0.1 fd12::1", ["private", "loopback"]),
        ("127.0.0.1 127.9.9.9 ::1 0.0.0.0 ::", ["loopback"]),
        ("169.254.169.254 169.254.170.2 fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16", []),
        ("224.0.0.1 255.255.255.255 ff02::1 fec0::1 ::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 0.1.2.3", []),
    ],
)
def test_each_address_needs_its_reach(addresses, reaches):
    for address in addresses.split():
        assert [reach for reach in REACHES if allows(reach, address)] == reaches, address


@given(st.ip_addresses(v=4) | st.ip_addresses(network="169.254.0.0/16"), st.sampled_from(REACHES))
def test_an_ipv4_address_is_judged_alike_in_every_ipv6_form(address, reach):
    high, low = address.packed[:2].hex(), address.packed[2:].hex()
    for form in (f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{high}:{low}::1"):
        assert allows(reach, form) == allows(reach, str(address))


def test_plain_http_goes_only_to_addresses_that_are_not_public():
    assert allows("loopback", "10.0.0.1", encrypted=False)
    assert not allows("loopback", "93.184.216.34", encrypted=False)


def test_only_the_allowed_addresses_of_a_name_are_used():
    guard = Guard("public", lambda _: ["127.0.0.1", "93.184.216.34", "169.254.169.254"])
    assert guard.addresses("server.test", encrypted=True) == ["93.184.216.34"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ftp://example.com/mcp", "must begin with"),
        ("example.com/mcp", "must begin with"),
        ("https:///mcp", "must begin with"),
        ("https://me:hunter2@example.com/mcp", "user name"),
        ("https://example.com:99999/", "port"),
        ("https://[::1/", "host"),
        ("https://example.com/a b", "space"),
        ("https://example.com\\@other.test/", "backslash"),
        ("https://example.com/\r\nX: y", "control"),
        ("https://example.com/" + "a" * 3000, "2,048"),
        ("http://example.com/mcp?key=hunter2", "https"),
        ("https://localhost/", "loopback"),
        ("https://app.localhost./", "loopback"),
        ("https://2130706433/", "loopback"),
        ("https://0x7f.1/", "loopback"),
        ("https://10.0.0.1/", "private"),
        ("https://[::ffff:169.254.169.254]/", "metadata"),
    ],
)
def test_a_url_is_refused_with_its_cause_and_without_dns(url, cause):
    with pytest.raises(BadRequest, match=cause) as refusal:
        Guard("public", pytest.fail).check_url(url)
    assert "hunter2" not in str(refusal.value)


def test_checking_a_url_does_not_import_the_sdk():
    script = (
        "import sys, toolbay.upstream.targets; from toolbay.upstream.net.guard import Guard\n"
        "Guard('private').check_url('http://wiki.internal:8080/mcp?key=1')\n"
        "sys.exit('mcp' in sys.modules or 'httpx2' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("revision", ["current", "sse"])
def test_a_name_that_resolves_out_of_reach_gets_no_request(new_upstreams, revision):
    upstreams = new_upstreams(Guard("private", lambda _: ["127.0.0.1"]))
    with Upstream(revision=revision) as server:
        disguised = target(f"http://server.test:{server.port}/mcp", dialect=known(server).dialect)
        with pytest.raises(AddressRefused, match="loopback"):
            upstreams.list_tools(disguised, 10)
        with pytest.raises(AddressRefused) as refusal:
            call(upstreams, disguised)
        with pytest.raises(AddressRefused):
            upstreams.network.fetch(disguised.connector.url, most_bytes=100, timeout=10)
    assert not server.requests
    assert "may have run" not in str(refusal.value)


def test_the_connection_goes_to_the_address_that_was_checked_and_past_any_proxy(new_upstreams, monkeypatch):
    with Upstream([tool("a")]) as server, Upstream() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.origin)
        monkeypatch.setenv("HTTP_PROXY", proxy.origin)
        upstreams = new_upstreams(Guard("loopback", lambda _: ["127.0.0.1"]))
        assert upstreams.list_tools(target(f"http://server.test:{server.port}/mcp"), 10).tools
    assert server.requests[0].headers["host"] == f"server.test:{server.port}"
    assert not proxy.requests


def test_a_name_that_does_not_resolve_says_so(new_upstreams):
    def resolve(_host):
        raise OSError(-2, "Name or service not known")

    with pytest.raises(UpstreamError, match="name was not found"):
        new_upstreams(Guard("public", resolve)).list_tools(target("https://server.test/mcp"), 10)


@pytest.mark.parametrize("revision", ["current", "sse"])
@pytest.mark.parametrize("status", [302, 307])
def test_credentials_do_not_follow_a_redirect_to_another_origin(upstreams, revision, status):
    with Upstream() as other, Upstream(revision=revision) as server:
        server.fault = lambda _: RedirectResponse(f"{other.url}?ticket=hunter2", status)
        with pytest.raises(UpstreamError, match=r"(?i)redirect") as error:
            call(upstreams, known(server))
    assert not other.requests
    assert "hunter2" not in str(error.value)


def test_a_redirect_within_the_origin_is_followed(upstreams):
    with Upstream([tool("a")], fault=lambda r: RedirectResponse("/mcp") if r.path == "/old" else None) as server:
        assert upstreams.list_tools(target(f"{server.origin}/old"), 10).tools == [tool("a")]


def test_a_fetched_document_has_a_limit(upstreams):
    with Upstream(fault=lambda _: Response(b"x" * 101)) as server:
        assert len(upstreams.network.fetch(server.url, most_bytes=101, timeout=10).content) == 101
        with pytest.raises(UpstreamError, match="larger than 100 bytes"):
            upstreams.network.fetch(server.url, most_bytes=100, timeout=10)


@pytest.fixture
def certificate(tmp_path):
    yield self_signed(tmp_path, "server.test")
    http._tls.cache_clear()


def test_tls_is_checked_against_the_name_and_not_the_address(new_upstreams, certificate, monkeypatch):
    upstreams = new_upstreams(Guard("loopback", lambda _: ["127.0.0.1"]))
    with Upstream([tool("a")], tls=(certificate, certificate)) as server:
        with pytest.raises(UpstreamError, match="certificate is not trusted"):
            upstreams.list_tools(target(f"https://server.test:{server.port}/mcp"), 10)
        monkeypatch.setenv("SSL_CERT_FILE", certificate)
        http._tls.cache_clear()
        assert upstreams.list_tools(target(f"https://server.test:{server.port}/mcp"), 10).tools
        with pytest.raises(UpstreamError, match="mismatch"):
            upstreams.list_tools(target(f"https://other.test:{server.port}/mcp"), 10)
