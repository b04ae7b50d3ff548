"""Every HTTP route. No GET changes a session or takes a lease."""

from pathlib import Path

from aiohttp import web

from pronc_server.access.grants import Access
from pronc_server.web.controls import Controls
from pronc_server.web.gate import Gate, Handler, add_protective_headers
from pronc_server.web.scrape import Scrape
from pronc_server.web.views import Views
from pronc_server.workers.crew import Crew

STATIC = Path(__file__).with_name("static")


def build_app(
    crew: Crew, access: Access, metric_sessions: int, certificate_expiry: float | None = None
) -> web.Application:
    scrape = Scrape(crew, metric_sessions, certificate_expiry)
    gate, views, controls = Gate(access, crew), Views(crew), Controls(crew)
    app = web.Application(middlewares=[gate.guard], client_max_size=4096)
    app.on_response_prepare.append(add_protective_headers)
    app.add_routes(
        [
            web.get("/healthz", _healthz),
            web.get("/metrics", scrape.answer),
            web.get("/", _file(STATIC / "index.html")),
            web.post("/", gate.sign_in),
            web.post("/sign-out", gate.sign_out),
            # A name may hold slashes and dots, which browsers and proxies rewrite in a path.
            web.get("/api/sessions", views.sessions),
            web.get("/api/session", views.session),
            web.get("/api/response", views.response),
            web.get("/report", views.report),
            web.post("/api/mode", controls.set_mode),
            web.post("/api/start-trial", controls.start_trial),
            web.post("/api/stop-trial", controls.stop_trial),
            *(web.get(f"/static/{path.name}", _file(path)) for path in sorted(STATIC.iterdir())),
        ]
    )
    return app


async def _healthz(_request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


def _file(path: Path) -> Handler:
    async def send(_request: web.Request) -> web.StreamResponse:
        return web.FileResponse(path, headers={"Cache-Control": "private, no-cache"})

    return send
