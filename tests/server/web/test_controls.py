"""The page's controls and its sign-in, in Chromium, against real servers and a plant."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import pronc
from benchmarks.rig import Server
from benchmarks.tanks import Tanks, tanks_config
from pronc_server.access import credentials
from pronc_server.access.grants import Grant

ORDERS = {"mode": {"mode": "off"}, "start-trial": {"block": 60}, "stop-trial": {}}
SEND = """async ([control, session, order]) => {
    const { send } = await import("./static/server.js");
    return send(control, session, order).then(() => "done", (error) => error.message);
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("credentials")


@pytest.fixture(scope="module")
def tokens(folder):
    kiln = Grant(name="kiln", role="control", sessions=("kiln",))
    made = credentials.create(folder, ["127.0.0.1"], days=1)
    return made | {"kiln": credentials.add_token(folder, kiln)}


@pytest.fixture(scope="module")
def secured(folder, tokens):
    with Server(folder, "--credentials", str(folder)) as server:
        yield server


@pytest.fixture
def plant(secured, folder, tokens, name):
    ca, token = folder / "cert.pem", tokens["control"]
    with pronc.connect(secured.address, token=token, ca=ca, timeout=30, wait=30) as client:
        yield Plant(client, name)


class Plant:
    """Two tanks, whose bill is a fifth lower in the learner's turns."""

    def __init__(self, client, name):
        self.session, self.tanks = client.open(name, tanks_config(cost_unit="EUR")), Tanks(0)
        self.cost = None
        self.step()

    def step(self):
        second = self.session.next_step
        action = self.session.step(self.tanks.y, self.cost, time=second)
        self.tanks.apply(action.u.tolist())
        self.cost = (8 if action.turn == "learner" else 10) + second % 7 / 100
        return action


def sign_in(page, server, token, session=""):
    page.goto(f"{server.url}/?{urlencode({'session': session})}")
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def press(page, button):
    page.get_by_role("button", name=button).click()


def confirm(page, plant):
    """Return the plant's next action. The page must not say "taken" before that."""
    press(page, "Confirm")
    expect(page.locator("#outcome")).to_contain_text("is stored, but not yet taken by the plant")
    action = plant.step()
    plant.step()
    expect(page.locator("#outcome")).to_contain_text("The plant has taken")
    return action


def test_each_mode_control_shows_in_the_plants_next_action(page, secured, tokens, plant, name):
    sign_in(page, secured, tokens["control"], name)
    assert "key" not in page.url
    press(page, "Switch off")
    press(page, "Cancel")
    assert plant.step().source != "safe"

    press(page, "Set manual values")
    page.get_by_role("spinbutton", name="pump_0").fill("101")
    press(page, "Confirm")
    expect(page.locator("input:invalid")).to_have_count(1)
    page.get_by_role("spinbutton", name="pump_0").fill("62.5")
    page.get_by_role("spinbutton", name="pump_1").fill("40")
    action = confirm(page, plant)
    assert (action.source, action.u.tolist()) == ("manual", [62.5, 40])

    press(page, "Hand back to baseline")
    assert confirm(page, plant).source == "baseline"
    assert plant.session.mode == "shadow"

    press(page, "Switch off")
    action = confirm(page, plant)
    assert (action.source, action.u.tolist()) == ("safe", [0, 0])

    page.get_by_role("button", name="Change mode").focus()
    for key in ("Enter", "ArrowUp", "ArrowUp", "ArrowUp"):
        page.keyboard.press(key)
    assert confirm(page, plant).source != "safe"
    assert plant.session.mode == "frozen"
    expect(page.get_by_role("button", name="Change mode")).to_be_focused()

    trail = page.locator("#changes tr")
    expect(trail).to_have_count(4)
    expect(trail.first).to_contain_text("the mode is frozenby control (page), at ")


def test_a_trial_is_started_measured_and_stopped(page, secured, tokens, plant, name):
    sign_in(page, secured, tokens["control"], name)
    press(page, "Start a trial")
    page.get_by_label("Unit of both").select_option("seconds")
    page.get_by_label("Length of a turn").fill("8")
    page.get_by_label("Washout").fill("9")
    press(page, "Confirm")
    expect(page.get_by_role("dialog")).to_contain_text("Refused: block: 8 s leaves fewer")
    page.get_by_label("Washout").fill("2")
    assert confirm(page, plant).turn

    assert {plant.step().turn for _ in range(120)} == {"learner", "baseline"}
    saving = re.compile(r"saved (19|20)\.\d%90% interval: .*by trial[12][.\d]* EUR a step less")
    expect(page.locator("#facts")).to_contain_text(saving)
    expect(page.locator("#plots figure").first).to_contain_text("baseline's turn")

    press(page, "Stop the trial")
    assert confirm(page, plant).turn == ""
    expect(page.locator("#changes tr").first).to_contain_text("stoppedby control (page)")
    page.get_by_role("link", name="Report").click()
    expect(page.locator(".verdict")).to_contain_text("The learner saved")
    page.goto(f"{secured.url}/?filter={name}")
    expect(page.locator("#fleet")).to_contain_text(saving)


def test_a_question_left_open_cannot_undo_a_stop_made_since(page, secured, tokens, plant, name):
    sign_in(page, secured, tokens["control"], name)
    press(page, "Hand back to baseline")
    plant.session.set_mode("off")
    expect(page.locator("#changes")).to_contain_text("the mode is offby control (plant)")
    press(page, "Confirm")
    expect(page.get_by_role("dialog")).to_contain_text("has meanwhile set the mode to off")
    assert plant.step().source == "safe"


@pytest.mark.parametrize(("who", "cause"), [("read", "read-only"), ("kiln", "not for the session")])
def test_a_lesser_token_has_no_buttons_and_is_refused(
    page, secured, tokens, plant, name, *, who, cause
):
    sign_in(page, secured, tokens[who], name if who == "read" else "")
    if who == "read":
        expect(page.locator("#facts")).to_contain_text("learning")
        expect(page.locator("#controls")).to_be_hidden()
    for control, order in ORDERS.items():
        assert cause in page.evaluate(SEND, [control, name, order])
    action = plant.step()
    assert (plant.session.mode, action.turn) == ("learning", "")


def test_a_copied_sign_in_ends_when_its_owner_signs_out(page, secured, tokens, plant, name):
    sign_in(page, secured, tokens["control"], name)
    copy = page.context.storage_state()
    with page.context.browser.new_context(ignore_https_errors=True, storage_state=copy) as copier:
        key = {"Pronc-Key": page.evaluate("localStorage.getItem('key')")}

        def send(mode):
            url = f"{secured.url}/api/mode?session={name}"
            return copier.request.post(url, data={"mode": mode}, headers=key).status

        assert send("frozen") == 200
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
        assert send("off") == 401
        assert copier.request.get(f"{secured.url}/api/sessions").status == 401
    plant.step()
    assert plant.session.mode == "frozen"


def test_another_origin_can_send_no_control_with_or_without_credentials(
    page, secured, tokens, plant, name, *, shared_server, client, other_site
):
    sign_in(page, secured, tokens["control"], name)
    key, unguarded = page.evaluate("localStorage.getItem('key')"), Plant(client, name)
    page.goto(other_site)
    attempt = """([url, order, mode, headers]) => fetch(url, {
        method: "POST", body: JSON.stringify(order), credentials: "include", mode, headers,
    }).then(() => "sent", () => "blocked")"""
    headers = {"Content-Type": "application/json", "Pronc-Key": key}
    for server, target in ((secured, plant), (shared_server, unguarded)):
        for control in ("mode", "start-trial"):
            url = f"{server.url}/api/{control}?session={name}"
            assert page.evaluate(attempt, [url, ORDERS[control], "cors", headers]) == "blocked"
            page.evaluate(attempt, [url, ORDERS[control], "no-cors", {}])
        action = target.step()
        assert (target.session.mode, action.turn) == ("learning", "")

    page.goto(f"{shared_server.url}/?session={name}")
    press(page, "Switch off")
    assert confirm(page, unguarded).source == "safe"


def test_two_servers_on_one_host_keep_their_own_sign_ins(
    page, secured, folder, tokens, *, tmp_path, postgresql
):
    with Server(tmp_path, "--credentials", str(folder), store=postgresql.new_database()) as other:
        sign_in(page, secured, tokens["control"])
        page.goto(f"{other.url}/")
        page.get_by_label("Token").fill("guess")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("wrong or revoked")
        sign_in(page, other, tokens["read"])
        expect(page.locator("#viewer")).to_have_text("read, read-only")
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
    page.goto(f"{secured.url}/")
    expect(page.locator("#viewer")).to_have_text("control")
