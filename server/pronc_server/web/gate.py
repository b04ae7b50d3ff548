"""Who gets in over HTTP: tokens, browser sign-in, and keeping other sites' pages out."""

import html
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from string import Template

from aiohttp import web
from grpc import StatusCode

from pronc_api.limits import is_loopback
from pronc_server.access import Access, Grant, bearer, ticket
from pronc_server.refusal import RefusedError, as_refusal

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

GRANT = web.RequestKey("grant", Grant)
COOKIE = "__Host-pronc"
COOKIE_SECONDS = 30 * 86_400
SIGN_IN_PAGE = Template(Path(__file__).with_name("sign_in.html").read_text(encoding="utf-8"))

HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    StatusCode.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    StatusCode.PERMISSION_DENIED: HTTPStatus.FORBIDDEN,
    StatusCode.NOT_FOUND: HTTPStatus.NOT_FOUND,
    StatusCode.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
}
PROTECTIVE_HEADERS = {
    # plotly writes its own style sheet into the page. Scripts get no such leave.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, access: Access) -> None:
        self._access = access

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Admit a request, and turn any failure into its answer. A new route starts closed."""
        try:
            if request.path != "/healthz":
                self._check_site(request)
                if handler != self.sign_in:
                    request[GRANT] = self._authenticate(request)
            return await handler(request)
        except web.HTTPException:
            raise
        except Exception as error:
            return _refuse(request, as_refusal(error))

    async def sign_in(self, request: web.Request) -> web.Response:
        """Trade the form's token for a cookie, and go on to the view that was asked for."""
        try:
            token = str((await request.post()).get("token", "")).strip()
        except (ValueError, LookupError):  # their text may quote the form
            raise RefusedError(StatusCode.INVALID_ARGUMENT, "token: the form is damaged") from None
        self._access.authenticate(token)
        query = request.rel_url.raw_query_string
        response = _see_other(f"./?{query}" if query else "./")
        response.set_cookie(
            COOKIE,
            ticket(token),
            max_age=COOKIE_SECONDS,
            secure=True,
            httponly=True,
            samesite="Lax",
        )
        return response

    async def sign_out(self, _request: web.Request) -> web.Response:
        response = _see_other("./")
        response.del_cookie(COOKIE, secure=True)
        return response

    def _authenticate(self, request: web.Request) -> Grant:
        token = bearer(request.headers.get("Authorization", ""))
        if self._access.required and not token:
            return self._access.honour(request.cookies.get(COOKIE, ""))
        return self._access.authenticate(token)

    def _check_site(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if not self._access.required and not is_loopback(name):
            # Any site can point its own name at 127.0.0.1, and so become this page's origin.
            cause = "Host: without credentials, this server answers only to localhost"
            raise RefusedError(StatusCode.PERMISSION_DENIED, cause)
        if request.headers.get("Origin") not in (None, f"http://{host}", f"https://{host}"):
            raise RefusedError(StatusCode.PERMISSION_DENIED, "Origin: other sites are refused")


async def add_protective_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(PROTECTIVE_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers["Server"] = "pronc"


def _see_other(location: str) -> web.Response:
    return web.Response(status=HTTPStatus.SEE_OTHER, headers={"Location": location})


def _refuse(request: web.Request, refusal: RefusedError) -> web.Response:
    status = HTTP_STATUS.get(refusal.code, HTTPStatus.INTERNAL_SERVER_ERROR)
    response = web.Response(status=status, text=refusal.message + "\n")
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
        if request.path == "/":
            response.content_type = "text/html"
            response.text = SIGN_IN_PAGE.substitute(cause=html.escape(refusal.message))
    return response
