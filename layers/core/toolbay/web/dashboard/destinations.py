"""The fields of a form that say where a connector's calls go, and the file that gives it its tools."""

from typing import Any

from toolbay.domain.connectors import region_of
from toolbay.domain.errors import BadRequest
from toolbay.domain.openapi.documents import parse_document
from toolbay.services.connectors import probes
from toolbay.services.refresh import uploads
from toolbay.web.dashboard.page import Page

FILE = "file"
DETECT_AUTH = "auto"


def destination_of(page: Page, kind: str, url_before: str | None = None) -> dict[str, Any]:
    """In the words of the REST API, which reads a missing url as a search-only connector. No form here makes one."""
    role = {name: page.field(name) or None for name in ("roleArn", "region", "service")}
    if kind == "lambda":
        arn = page.field("functionArn")
        role["region"] = region_of(arn)
        if not role["region"]:
            raise BadRequest("Give the function's whole ARN, as arn:aws:lambda:REGION:ACCOUNT:function:NAME.")
        return {"kind": kind, "functionArn": arn, "convention": page.field("convention"), "auth": "aws", "aws": role}
    if not page.field("url"):
        raise BadRequest("Give the API's base URL." if kind == "openapi" else "Give the server's URL.")
    signs = page.field("auth") == "aws"
    if signs and not (role["roleArn"] and role["region"]):
        raise BadRequest("Give the role's ARN and the region, under “AWS role”.")
    auth = _auth(page, kind, moves=url_before not in (None, page.field("url")))
    return {"kind": kind, "url": page.field("url"), "auth": auth, "aws": role if signs else None}


def read_file(page: Page) -> Any:
    """None if no file was chosen."""
    return parse_document(page.files[FILE]) if FILE in page.files else None


def upload(page: Page, key: str, kind: str, content: Any) -> None:
    if kind == "openapi":
        uploads.upload_document(page.gateway, page.caller, key, content)
        return
    tools = content.get("tools") if isinstance(content, dict) else content
    if not isinstance(tools, list):
        raise BadRequest("The file must be a list of tools, each with a name, a description and an inputSchema.")
    uploads.upload_snapshot(page.gateway, page.caller, key, tools)


def _auth(page: Page, kind: str, *, moves: bool) -> str:
    """An MCP server is asked how it signs in, or to confirm OAuth or a changed URL unless the admin insists."""
    chosen = page.field("auth")
    is_checked = (chosen == "oauth" or (moves and chosen != "aws")) and "anyway" not in page.form
    if kind != "remote" or not (chosen == DETECT_AUTH or is_checked):
        return chosen
    found = probes.find_auth(page.gateway, page.caller, page.field("url"))
    if chosen == "oauth" and found != "oauth":
        mend = "It needs no sign-in" if found == "none" else "It takes a token"
        raise BadRequest(f"This server names no OAuth sign-in. {mend}, so choose that, or else save it anyway.")
    return found if chosen == DETECT_AUTH else chosen
