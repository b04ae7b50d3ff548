import json
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from benchmarks.rig import REPOSITORY
from pronc_cli.main import app
from pronc_control.settings import InvalidInputError

REAL_LOGS = REPOSITORY.parent / "shared/logs"
OVEN_LOG = REPOSITORY / "examples/oven_log.csv"
OVEN = (OVEN_LOG, "--inputs", "heater", "--outputs", "temperature")

needs_real_logs = pytest.mark.skipif(not REAL_LOGS.is_dir(), reason="../shared/logs is absent")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def identify(*arguments):
    return CliRunner().invoke(app, ["identify", *map(str, arguments)], catch_exceptions=False)


def real(files, inputs, outputs, *options):
    paths = [REAL_LOGS / name for name in files.split()]
    result = identify(*paths, "--inputs", inputs, "--outputs", outputs, "--json", *options)
    return json.loads(result.stdout)


@needs_real_logs
def test_the_single_heater_is_predicted_if_only_roughly_as_its_gain_is_not_constant():
    assert real("tclab_one_heater.txt", "2", "3")["fit"]["3"] >= 70


@needs_real_logs
def test_of_two_temperatures_the_first_is_predicted_and_the_second_not_passed_off():
    result = real("tclab_two_heaters.txt", "Heater 1,Heater 2", "Temperature 1,Temperature 2")
    assert result["fit"]["Temperature 1"] >= 84
    assert result["fit"]["Temperature 2"] >= 80 or not result["reliable"]["Temperature 2"]


@needs_real_logs
@pytest.mark.parametrize(
    ("inputs", "context"), [("P_hea,T_ext,I_sol", ""), ("P_hea", "T_ext,I_sol")]
)
def test_the_house_is_predicted_in_free_run(inputs, context):
    assert real("armadillo_house.csv", inputs, "T_int", "--context", context)["fit"]["T_int"] >= 75


@needs_real_logs
def test_the_fan_gets_no_gain_because_its_loop_was_closed():
    result = real("fan_speed.csv duct_pressure.csv", "supply_vfd_speed", "duct_static")
    assert result["rows"] == 8638
    assert [(pair["gain"], pair["doubt"]) for pair in result["pairs"]] == [(None, "closed loop")]


@needs_real_logs
def test_a_real_step_test_gives_its_gain_as_untested():
    [pair] = real("single_step.csv", "CV", "PV", "--period", 0.1)["pairs"]
    assert (pair["gain"], pair["doubt"]) == (pytest.approx(2.25, rel=0.05), "untested")


def test_the_example_log_gives_the_ovens_true_gain_and_json_writes_no_files():
    [pair] = json.loads(identify(*OVEN, "--json").stdout)["pairs"]
    assert (pair["confident"], pair["gain"]) == (True, pytest.approx(1.5, rel=0.1))
    assert not list(Path().iterdir())


def test_a_night_setback_is_enough_to_model_a_house_under_its_thermostat():
    signals = ("--inputs", "heat", "--outputs", "air", "--context", "outdoor,sun", "--out", "out")
    result = json.loads(identify(REPOSITORY / "examples/house_log.csv", *signals, "--json").stdout)
    [pair] = result["pairs"]
    assert (result["fit"]["air"] > 85, result["reliable"]) == (True, {"air": True})
    # The fabric takes days to bring the house to its gain of 4. After 8 hours it is at 0.85.
    assert (pair["doubt"], pair["gain"], pair["gain_range"]) == ("steps too short", None, None)
    assert pair["effect"] == {"after": 8 * 3600, "value": pytest.approx(0.85, rel=0.1)}
    config = tomllib.loads(Path("out/config.toml").read_text())
    assert config["warm_start"] == "history.csv"
    assert 0.5 < config["baseline"]["loops"][0]["kp"] < 4  # the thermostat's own is 4


def test_an_edited_config_is_never_overwritten():
    identify(*OVEN)
    Path("identified/config.toml").write_text("edited")
    assert "identified-2" in identify(*OVEN).stdout
    with pytest.raises(InvalidInputError, match="--out"):
        identify(*OVEN, "--out", "identified")
    assert Path("identified/config.toml").read_text() == "edited"


def test_a_log_that_supports_no_model_fails_and_gets_no_config():
    Path("log.csv").write_text("t,u,y\n" + "".join(f"{t},5,{t % 7}\n" for t in range(200)))
    result = identify("log.csv", "--inputs", "u", "--outputs", "y")
    assert result.exit_code == 1
    assert "never moved" in result.stdout
    assert [path.name for path in Path("identified").iterdir()] == ["report.html"]


def test_names_stay_text_in_the_config_the_history_and_the_page(client, name, program):
    heater, temperature = '=h\\"x" [/b] y', "</script><img src=x onerror=alert(1)><b>T"
    quoted = heater.replace('"', '""')
    text = OVEN_LOG.read_text().replace("heater (%)", f'"{quoted}"')
    Path("log.csv").write_text(text.replace("temperature", temperature))
    assert heater in identify("log.csv", "--inputs", "2", "--outputs", "3").stdout

    config = Path("identified/config.toml")
    assert tomllib.loads(config.read_text())["baseline"]["loops"][0]["input"] == heater
    assert "'=h" in Path("identified/history.csv").read_text()
    assert client.open(name, config).mode == "shadow"

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("identified/report.html").resolve().as_uri())
        assert page.locator(".annotation-text").first.text_content().startswith(temperature)
        assert page.locator("td").nth(1).text_content() == temperature
        assert len(requests) == 1

        page.set_viewport_size({"width": 360, "height": 700})
        page.reload()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("td[data-heading=fit]").text_content().endswith("%")
