"""How a client finds the way in. The documents are at the host's root, where it looks even with no 401 to go by."""

from functools import partial
from typing import get_args

from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata

from toolbay.services.oauth_server.client_metadata import AuthMethod
from toolbay.services.oauth_server.protocol import OFFLINE, READ, RESOURCE_PATHS, WRITE, issuer_of
from toolbay.web.api import Api
from toolbay.web.authorization.answers import client_route
from toolbay.web.requests import HttpRequest

api = Api()


@client_route(api, "GET", "/.well-known/oauth-authorization-server", "oauth.server")
def describe_server(visit: HttpRequest) -> OAuthMetadata:
    url = visit.site.url
    return OAuthMetadata.model_validate(
        {
            "issuer": issuer_of(visit.site),
            "authorization_endpoint": f"{url}/oauth/authorize",
            "token_endpoint": f"{url}/oauth/token",
            "registration_endpoint": f"{url}/oauth/register",
            "revocation_endpoint": f"{url}/oauth/revoke",
            "scopes_supported": [READ, WRITE, OFFLINE],  # the resource does not need the last, so it lists only two
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_methods_supported": get_args(AuthMethod),
            "revocation_endpoint_auth_methods_supported": get_args(AuthMethod),
            "code_challenge_methods_supported": ["S256"],
            "client_id_metadata_document_supported": visit.gateway.settings.client_documents == "on",
            "authorization_response_iss_parameter_supported": True,
        }
    )


def describe_resource(path: str, visit: HttpRequest) -> ProtectedResourceMetadata:
    return ProtectedResourceMetadata.model_validate(
        {
            "resource": visit.site.url + path,
            "resource_name": "Toolbay",
            "authorization_servers": [issuer_of(visit.site)],
            "scopes_supported": [READ, WRITE],
        }
    )


# Some clients compare `resource` letter for letter with the URL that they were given, which may end in a slash.
for _path in (path + end for path in RESOURCE_PATHS for end in ("", "/")):
    client_route(api, "GET", f"/.well-known/oauth-protected-resource{_path}", "oauth.resource")(
        partial(describe_resource, _path)
    )
