"""What the live page shows, in Chromium, against real servers."""

import re
from contextlib import closing
from datetime import datetime, timedelta, timezone
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import pronc
from benchmarks.tanks import Tanks, tanks_config

NOON = datetime(2026, 3, 2, 12, tzinfo=timezone(timedelta(hours=5.5))).timestamp()
"""In the browser's zone."""


def visit(page, server, session, **stretch):
    page.goto(f"{server.url}/?{urlencode({'session': session, **stretch})}")
    page.wait_for_selector("#plots .plot")


def chart(page, title):
    return page.locator("#plots figure", has=page.get_by_role("heading", name=title))


def read(plot, *keys):
    plot.locator(".plot").focus()
    for key in keys:
        plot.page.keyboard.press(key)
    return plot.locator(".readout")


def stretch(page):
    """Wait until the page shows the steps that its address names, and return them."""
    first, last = map(int, re.search(r"first=(\d+)&last=(\d+)", page.url).groups())
    expect(page.locator("#window")).to_contain_text(f"Steps {first:,} to {last:,}:")
    return first, last


@pytest.fixture(scope="module")
def paused(shared_server):
    """1,300 steps a second apart, with a pause of five hours within one point of the plot."""
    config = tanks_config(mode="off")
    config["outputs"][0] |= {"setpoint": 101_325, "low": 101_305, "high": 101_345}
    with pronc.connect(shared_server.address, timeout=30, wait=30, remember=False) as client:
        session = client.open("paused", config)
        for step in range(1300):
            session.step([101_325, 50], time=NOON + step + 5 * 3600 * (step > 600))
    return "paused"


def test_the_plots_follow_a_plant_and_go_on_with_its_plan(page, shared_server, client, name):
    config = tanks_config(1)
    config["outputs"][0] |= {"keep_low": 45, "keep_high": 55}
    session, tanks = client.open(name, config), Tanks(0, 1)

    def run(steps):
        for _ in range(steps):
            tanks.apply(session.step(tanks.y, tanks.cost, time=NOON + session.next_step).u.tolist())

    run(300)
    page.goto(f"{shared_server.url}/?filter={name}")
    page.get_by_role("link", name=name).click()
    expect(page.locator("#window")).to_contain_text("Steps 100 to 299:")
    session.set_mode("shadow")
    run(10)
    expect(page.locator("#window")).to_contain_text("Steps 110 to 309:")
    expect(page.locator("#binding")).to_contain_text(re.compile(r"would do, if it drove: \w"))
    readout = read(chart(page, "level_0"), "ArrowRight", "ArrowRight")
    for text in ("steps ahead", "operating range: 45 to 55", "predicted: ", "90% band: "):
        expect(readout).to_contain_text(text)
    expect(read(chart(page, "pump_0"), "ArrowRight", "ArrowRight")).to_contain_text("planned: ")
    readout = read(chart(page, "level_0"), "ArrowLeft", "ArrowLeft")
    expect(readout).to_contain_text(re.compile(r"step 30\d.*range: 45 to 55.*level_0: "))
    expect(page.locator("#responses path.line")).to_have_count(1)
    expect(page.locator("#facts")).to_contain_text("SavingNot measured")
    session.set_mode("off")
    expect(page.locator("#binding")).to_have_text("There is no plan in mode off.")
    expect(page.locator("#plots .planned")).to_have_count(0)


def test_trouble_is_named_in_any_mode_with_who_really_drives(page, shared_server, client, name):
    session = client.open(name, tanks_config(mode="shadow"))
    for step in range(80):
        y, cost = [50 + step % 3 if step < 55 else None, 50 - step % 3], step if step < 25 else None
        session.step(y, cost, delegated=step > 10, time=NOON + step)
    visit(page, shared_server, name)
    troubles, facts = page.locator("#troubles"), page.locator("#facts")
    expect(troubles).to_contain_text(re.compile(r"level_0 is missing since Mar 2, 2026, 12:00:5"))
    expect(troubles).to_contain_text("Dead meter")
    expect(facts).to_contain_text("own controllerSince Mar 2, 2026, 12:00:10 GMT+5:30")
    expect(facts).to_contain_text(re.compile(r"Recent cost\W+Mean"))
    expect(page.locator("#troubles, #facts").get_by_text("safe values")).to_have_count(0)
    expect(page.locator("#events tr", has_text="is missing").last).to_contain_text("Mar 2, 2026")
    expect(chart(page, "Who drove")).to_contain_text("the plant's own controller")

    session.set_mode("off")
    page.goto(f"{shared_server.url}/?filter={name}")
    expect(page.locator("#fleet tr.troubled")).to_contain_text("Missing reading")


def test_names_with_html_are_shown_as_plain_text(page, shared_server, client, name):
    odd, signal = f"{name[-6:]}/../<img src=x onerror=alert(1)>?#&", "<a href='/'>y</a> %{x}&lt;"
    heater = {"name": "<b>u</b>", "unit": "<i>", "low": 0, "high": 1, "safe": 0}
    config = {"inputs": [heater], "outputs": [{"name": signal, "high": 9}], "mode": "off"}
    session = client.open(odd, config | {"cost_unit": "<b>"})
    for _ in range(3):
        session.step([10], 1.0, comparator_costs={"<b>rival</b>": 0.0})

    page.goto(f"{shared_server.url}/?filter={name[-6:]}")
    expect(page.locator("#fleet")).to_contain_text(f"{signal} is above")
    page.get_by_role("link", name=odd).click()
    expect(page.locator("h1")).to_have_text(odd)
    for text in (signal, "<b>u</b> (<i>)", "vs <b>rival</b>, measured"):
        expect(page.locator("#plots")).to_contain_text(text)
    expect(read(chart(page, signal), "ArrowRight")).to_contain_text(f"{signal}: 10")
    page.get_by_role("button", name="Set manual values").click()
    expect(page.get_by_role("dialog")).to_contain_text("<b>u</b>0 to 1 <i>")
    expect(page.locator("main img, main b, #plots a")).to_have_count(0)


@pytest.mark.parametrize("width", [1280, 360])
def test_every_label_is_true_across_a_pause(page, shared_server, paused, width):
    page.set_viewport_size({"width": width, "height": 700})
    visit(page, shared_server, paused, span="all")
    level = chart(page, "level_0")
    expect(level).to_contain_text("alarm at 101,305 and 101,345")
    values = level.locator("text.value").all_text_contents()
    assert values == ["101,310", "101,320", "101,330", "101,340"]
    expect(page.locator("#window")).to_contain_text("Mar 2, 2026, 12:00:00 GMT+5:30 to")
    expect(level.locator("text.time").first).to_contain_text("Mar 2 GMT+5:30")
    area = level.locator("svg svg")
    left, span = (float(area.get_attribute(name)) for name in ("x", "width"))
    labels = level.locator("text.time tspan:first-child").all()
    assert len(labels) >= 2
    for label in labels:
        step = 1300 * (float(label.get_attribute("x")) - left) / span
        hour, minute = map(int, label.text_content().split(":"))
        assert step == pytest.approx(60 * minute, abs=3)
        assert hour == (12 if minute <= 10 else 17)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_mouse_keys_and_fingers_pan_and_zoom_and_back_undoes_each(page, shared_server, paused):
    visit(page, shared_server, paused, first=400, last=800)
    level = chart(page, "level_0")
    level.scroll_into_view_if_needed()
    box = level.locator(".grid").bounding_box()

    def at(share):
        return {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}

    def touch(*fingers):
        screen = page.context.new_cdp_session(page)
        for part in range(6):
            points = [at(start + (end - start) * part / 5) for start, end in fingers]
            kind = "touchMove" if part else "touchStart"
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def drag():
        page.mouse.move(**at(0.25))
        page.mouse.down()
        page.mouse.move(**at(0.5), steps=3)
        page.mouse.up()

    for gesture, expected in (
        (drag, (500, 600)),
        (lambda: touch((0.5, 0.75)), (300, 700)),
        (lambda: touch((0.4, 0.3), (0.6, 0.7)), (500, 700)),
        (lambda: touch((0.3, 0.4), (0.7, 0.6)), (200, 1000)),
        (lambda: read(level, "Shift+ArrowRight"), (600, 1000)),
        (lambda: read(level, "+"), (500, 700)),
    ):
        gesture()
        page.wait_for_url(lambda url: "first=400" not in url)
        assert stretch(page) == pytest.approx(expected, abs=3)
        page.go_back()
        assert stretch(page) == (400, 800)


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


def test_a_page_from_another_origin_can_neither_read_nor_frame_it(page, shared_server, other_site):
    page.goto(other_site)
    attempt = "([url, mode]) => fetch(url, { mode }).then(() => 'read', () => 'blocked')"
    assert page.evaluate(attempt, ["/", "cors"]) == "read"
    for mode in ("cors", "no-cors"):
        assert page.evaluate(attempt, [f"{shared_server.url}/api/sessions", mode]) == "blocked"
    page.set_content(f"<iframe src='{shared_server.url}/'></iframe>")
    assert page.frames[1].url.startswith("chrome-error:")
