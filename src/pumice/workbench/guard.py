"""Who may use the workbench, and what its page may do.

The token is the first part of every path. A cookie would not do: browsers send one to every port of a host.
"""

import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OWN_HOST = r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?"  # on any port, since a tunnel may use another
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _refusal(scope: Scope, token: str) -> str | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not re.fullmatch(_OWN_HOST, host):
        return "The workbench answers only as 127.0.0.1 or localhost. From another machine, use an SSH tunnel."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return "The workbench answers only its own page."
    if not hmac.compare_digest(scope["path"][1:].partition("/")[0].encode(errors="replace"), token.encode()):
        return "Open the whole address that pumice ui printed. It holds a token, which is new at each start."
    return None


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(scope, token)
        await (PlainTextResponse(refusal, 403) if refusal else app)(scope, receive, with_headers)

    return answer
