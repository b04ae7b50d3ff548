"""Who gets in over HTTP: tokens, browser sign-in, and keeping other sites' pages out.

A browser sends a host's cookies to each of its ports, and so to any other program there. So a
sign-in has two secrets: a cookie, which is enough to look, and a key, which the page keeps where
only its own origin can read it, and without which it can change nothing. The cookie is the key's
digest, and the store has the cookie's.
"""

import html
import secrets
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from string import Template

from aiohttp import web
from grpc import StatusCode

from pronc_api.limits import is_loopback
from pronc_server.access.grants import Access, Grant, Role, bearer, digest
from pronc_server.refusal import RefusedError, as_refusal
from pronc_server.store import sign_ins
from pronc_server.workers.crew import Crew

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

GRANT = web.RequestKey("grant", Grant)
KEY_HEADER = "Pronc-Key"
COOKIE_SECONDS = 30 * 86_400
SIGN_IN_PAGE = Template(Path(__file__).with_name("sign_in.html").read_text(encoding="utf-8"))

HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    StatusCode.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    StatusCode.PERMISSION_DENIED: HTTPStatus.FORBIDDEN,
    StatusCode.NOT_FOUND: HTTPStatus.NOT_FOUND,
    StatusCode.DEADLINE_EXCEEDED: HTTPStatus.CONFLICT,
    StatusCode.FAILED_PRECONDITION: HTTPStatus.CONFLICT,
    StatusCode.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
}
PROTECTIVE_HEADERS = {
    # The sign-in form and the report carry their own styles. Scripts get no such leave.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, access: Access, crew: Crew) -> None:
        self._crew = crew
        self._access = access

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Admit a request, and turn any failure into its answer. A new route starts closed."""
        try:
            if request.path != "/healthz":
                self._check_site(request)
                if handler != self.sign_in:
                    request[GRANT] = await self._authenticate(request)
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
        view = f"./?{query}" if query else "./"
        if not self._access.required:
            return _see_other(view)
        key, expires = secrets.token_urlsafe(32), time.time() + COOKIE_SECONDS
        cookie = digest(key)
        await self._crew.fleet.store.write(sign_ins.add, digest(cookie), digest(token), expires)
        response = _see_other(f"{view}#key={key}")
        response.set_cookie(
            cookie_name(request),
            cookie,
            max_age=COOKIE_SECONDS,
            secure=True,
            httponly=True,
            samesite="Lax",
        )
        return response

    async def sign_out(self, request: web.Request) -> web.Response:
        response = _see_other("./")
        if cookie := request.cookies.get(cookie_name(request)):
            await self._crew.fleet.store.write(sign_ins.remove, digest(cookie))
            response.del_cookie(cookie_name(request), secure=True)
        return response

    async def _authenticate(self, request: web.Request) -> Grant:
        token = bearer(request.headers.get("Authorization", ""))
        cookie = request.cookies.get(cookie_name(request))
        if token or not cookie or not self._access.required:
            return self._access.authenticate(token)
        signed_with = await self._crew.fleet.store.read(sign_ins.token_of, digest(cookie))
        if signed_with is None:
            raise RefusedError(StatusCode.UNAUTHENTICATED, "this sign-in has ended")
        grant = self._access.recognise(signed_with)
        has_key = digest(request.headers.get(KEY_HEADER, "")) == cookie
        return grant if has_key else grant.model_copy(update={"role": "read"})

    def _check_site(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if not self._access.required and not is_loopback(name):
            # Any site can point its own name at 127.0.0.1, and so become this page's origin.
            cause = "Host: without credentials, this server answers only to localhost"
            raise RefusedError(StatusCode.PERMISSION_DENIED, cause)
        if request.headers.get("Origin") not in (None, f"{request.scheme}://{host}"):
            raise RefusedError(StatusCode.PERMISSION_DENIED, "Origin: other sites are refused")


def session_of(request: web.Request, role: Role) -> str:
    """Return the name of the session that a request is about, if its sender has that role there."""
    name = request.query.get("session", "")
    request[GRANT].require(role, name)
    return name


def cookie_name(request: web.Request) -> str:
    """Name the port, or two servers on one host would overwrite each other's cookies."""
    port = request.headers.get("Host", "").rpartition(":")[2]
    return f"__Host-pronc-{port if port.isascii() and port.isdecimal() else 443}"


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
