"""The cookies that this gateway keeps in a browser."""

from urllib.parse import urlsplit

from aws_lambda_powertools.shared.cookies import Cookie, SameSite

from toolbay.web.requests import HttpRequest

SESSION = "session"


def read(visit: HttpRequest, purpose: str) -> str | None:
    prefix = f"{_name(visit, purpose)}="
    cookies: list[str] = visit.event.get("cookies") or []
    return next((cookie.removeprefix(prefix) for cookie in cookies if cookie.startswith(prefix)), None)


def keep(visit: HttpRequest, purpose: str, value: str, seconds: float) -> Cookie:
    """Lax, not Strict: a person who comes back from a service's sign-in page must still be known."""
    name, secure = _name(visit, purpose), _is_secure(visit)
    return Cookie(name, value, "/", secure=secure, http_only=True, max_age=int(seconds), same_site=SameSite.LAX_MODE)


def forget(visit: HttpRequest, purpose: str) -> Cookie:
    return keep(visit, purpose, "", 0)


def _name(visit: HttpRequest, purpose: str) -> str:
    """A host's ports share their cookies, so each gateway names its own. `__Host-` keeps sibling domains out."""
    port = urlsplit(visit.site.url).port
    return ("__Host-" if _is_secure(visit) else "") + f"toolbay_{purpose}" + (f"_{port}" if port else "")


def _is_secure(visit: HttpRequest) -> bool:
    return visit.site.url.startswith("https://")
