"""The live page, in Chromium, against real servers."""

import re
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import pronc
from benchmarks.page import ALL_DRAWN, chromium
from benchmarks.rig import PRONC, Server
from benchmarks.tanks import Tanks, tanks_config
from pronc_server import credentials

PATIENCE_MS = 90_000
LAST_PLOTTED = "document.querySelector('#plots .plot')?.data?.[1].x.at(-1)"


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
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert errors == []
    assert [url for url in requests if not re.match(r"https?://127\.0\.0\.1:", url)] == []


def visit(page, server, session):
    page.goto(f"{server.url}/?{urlencode({'session': session})}")
    page.wait_for_function(ALL_DRAWN)


def point_at(page, locator):
    """Move the mouse there. plotly covers its marks with a layer that takes the events."""
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_the_plots_advance_while_a_simulator_runs(page, shared_server, name):
    command = [*PRONC, "simulate", "datacenter", "--server", shared_server.address]
    command += ["--session", name, "--steps", "500", "--endless", "--pace", "0.05"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as simulator:
        try:
            page.goto(f"{shared_server.url}/")
            page.get_by_placeholder("Filter by name").fill(name)
            page.get_by_role("link", name=name).click()
            seen = page.wait_for_function(f"() => {LAST_PLOTTED}").json_value()
            page.wait_for_function(f"() => {LAST_PLOTTED} > {seen + 10}")
        finally:
            simulator.kill()
    for text in ("setpoint", "alarm limits 12 and 32", "3 and 3", "vs baseline, measured"):
        expect(page.locator("#plots")).to_contain_text(text)
    expect(page.locator("#facts")).to_contain_text("% authority")


def test_names_with_html_are_shown_as_plain_text(page, shared_server, client, name):
    odd, signal = f"{name[-6:]}/../<img src=x onerror=alert(1)>?#&", "<a href='/'>y</a> %{x}&lt;"
    heater = {"name": "<b>u</b>", "unit": "<i>", "low": 0, "high": 1, "safe": 0}
    config = {"inputs": [heater], "outputs": [{"name": signal, "high": 9}], "mode": "off"}
    session = client.open(odd, config)
    for _ in range(3):
        session.step([10], 1.0, comparator_costs={"<b>rival</b>": 0.0})

    page.goto(f"{shared_server.url}/")
    expect(page.locator("#fleet")).to_contain_text(f"{signal} is above")
    page.get_by_role("link", name=odd).click()
    page.wait_for_function(ALL_DRAWN)
    expect(page.locator("h1")).to_have_text(odd)
    for text in (signal, "<b>u</b> (<i>)", "vs <b>rival</b>, measured"):
        expect(page.locator("#plots")).to_contain_text(text)
    point_at(page, page.locator("#plots .js-line").first)
    expect(page.locator("#plots .hovertext .name")).to_have_text(signal)
    point_at(page, page.locator("#timeline .point").last)
    expect(page.locator("#timeline .hovertext")).to_contain_text(f"{signal} is above")
    expect(page.locator("main img, main b, main svg a")).to_have_count(0)


def test_a_session_shows_its_events_marks_its_estimates_and_zooms(
    page, shared_server, client, name
):
    session, tanks = client.open(name, tanks_config()), Tanks(0)
    for step in range(700):
        if step == 650:
            session.set_mode("manual")
        tanks.apply(session.step([None, None] if step == 600 else tanks.y, tanks.cost).u.tolist())
    visit(page, shared_server, name)
    marked = "document.querySelector('#plots .plot').layout.shapes.filter((s) => s.yref == 'paper')"
    assert {600, 650} <= {shape["x0"] for shape in page.evaluate(marked)}
    expect(page.locator("#responses .js-line")).to_have_count(4)
    expect(page.locator("#response-note")).to_contain_text("not a measurement")
    expect(page.locator("#facts")).to_contain_text(re.compile(r"vs baseline≈ \S+Estimated, \S+ to"))
    expect(page.locator("#plots")).to_contain_text("vs baseline, estimated")
    expect(page.locator("main")).not_to_contain_text("measured", ignore_case=True)

    point_at(page, plot := page.locator("#plots .plot").first)
    page.mouse.down()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()
    expect(page.locator("#window")).to_have_text(re.compile(r"Steps 3\d\d to 4\d\d"))
    page.get_by_role("button", name="Last 200").click()
    expect(page.locator("#window")).to_have_text("Steps 500 to 699.")

    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def test_the_page_says_when_it_is_empty_stale_or_disconnected_and_recovers(page, server):
    page.goto(f"{server.url}/?session=oven")
    expect(page.get_by_role("alert")).to_contain_text("There is no session named 'oven'")
    page.get_by_role("link", name="pronc").click()
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    with closing(pronc.connect(server.address, timeout=30, wait=30)) as client:
        client.open("oven", tanks_config())
    page.get_by_role("link", name="oven").click()
    expect(page.get_by_text("No steps yet")).to_be_visible()

    server.pause()
    expect(page.get_by_role("status")).to_have_text("Stale")
    server.kill()
    expect(page.get_by_role("status")).to_have_text("Disconnected")
    expect(page.get_by_role("alert")).to_contain_text("What you see is from")
    server.start()
    expect(page.get_by_role("status")).to_have_text("Live")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_signing_in_leads_to_the_view_that_was_asked_for(page, tmp_path):
    tokens = credentials.create(tmp_path, ["127.0.0.1"], days=1)

    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()

    with Server(tmp_path, "--credentials", str(tmp_path)) as server:
        ca = tmp_path / "cert.pem"
        with pronc.connect(server.address, token=tokens["control"], ca=ca, wait=30) as client:
            client.open("a/b", tanks_config())
        page.goto(f"{server.url}/?session=a%2Fb")
        sign_in("guess")
        expect(page.get_by_role("alert")).to_contain_text("wrong or revoked")
        sign_in(tokens["read"])
        expect(page.locator("h1")).to_have_text("a/b")
        page.get_by_role("button", name="Sign out").click()
        sign_in(tokens["read"])
        expect(page.get_by_role("link", name="a/b")).to_be_visible()
        credentials.revoke(tmp_path, "read")
        expect(page.get_by_role("alert")).to_contain_text("wrong or revoked")


def test_a_page_from_another_origin_can_neither_read_nor_frame_it(page, shared_server):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"<!doctype html><iframe src='{shared_server.url}/'>".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        attempt = "([url, mode]) => fetch(url, { mode }).then(() => 'read', () => 'blocked')"
        assert page.evaluate(attempt, ["/", "cors"]) == "read"
        site.shutdown()
    for mode in ("cors", "no-cors"):
        assert page.evaluate(attempt, [f"{shared_server.url}/api/sessions", mode]) == "blocked"
    assert page.frames[1].url.startswith("chrome-error:")
