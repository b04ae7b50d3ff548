import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from benchmarks.page import chromium

PATIENCE_MS = 90_000


@pytest.fixture(scope="module")
def browser(program):
    program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """No test may raise an error in a script, or make the page fetch from anywhere else."""
    errors, requests = [], []
    place = {"locale": "en-US", "timezone_id": "Asia/Kolkata"}
    with browser.new_context(ignore_https_errors=True, has_touch=True, **place) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert errors == []
    assert [url for url in requests if not re.match(r"https?://127\.0\.0\.1:", url)] == []


@pytest.fixture(scope="module")
def other_site():
    """An empty page on another port of this host, which is another origin but the same site."""

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<!doctype html><body>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()
