"""Messages for failed HTTP requests. They never quote a library's error, which may hold a URL or a header."""

import os
import ssl

import httpx2

from toolbay.domain.exhaustion import causes
from toolbay.upstream.net.http import TooLarge

NOT_MCP = "The server's answer is not valid MCP."


def network_fault(error: BaseException) -> str:
    match error:
        case TooLarge():
            return str(error)
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            return f"Could not connect to the server: {_connect_fault(error)}."
        case httpx2.HTTPStatusError():
            return f"The server redirects elsewhere (HTTP {error.response.status_code}), which is not followed."
        case httpx2.LocalProtocolError() | httpx2.InvalidURL() | httpx2.UnsupportedProtocol():
            return "The URL or one of the account's headers cannot be sent over HTTP."
        case httpx2.SSEError():
            return NOT_MCP
        case httpx2.DecodingError():
            return "The server's answer is compressed in a way that cannot be read."
    return "The connection broke before the server answered."


def _connect_fault(error: BaseException) -> str:
    for cause in causes(error):
        match cause:
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted ({cause.verify_message})"
            case ssl.SSLError():
                return "the TLS handshake failed"
            case OSError(errno=int(number)) if number > 0:
                return os.strerror(number).lower()
            case OSError(errno=int()) | UnicodeError():
                return "its name was not found"
    return "it did not accept the connection"
