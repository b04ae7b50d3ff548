"""The HTTP side: metrics and health."""

from aiohttp import web
from prometheus_client import REGISTRY, generate_latest

from pronc_server.access import Access
from pronc_server.fleet import Fleet
from pronc_server.metrics import SessionMetrics


def build_app(fleet: Fleet, access: Access) -> web.Application:
    async def healthz(_request: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def metrics(_request: web.Request) -> web.Response:
        sessions = SessionMetrics(await fleet.statuses())
        text = generate_latest(REGISTRY) + generate_latest(sessions)
        return web.Response(body=text, content_type="text/plain")

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/metrics", metrics)])
    return app
