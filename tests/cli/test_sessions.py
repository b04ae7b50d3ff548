import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import pronc
from benchmarks.rig import free_port, run_pronc, wait_until
from pronc_api.convert import config_to_wire
from pronc_api.v1 import sessions_pb2 as wire
from pronc_cli.session_views import MOST_FOLDED_ROWS, print_list, print_plan
from pronc_control.config import Config
from tests.heater import Oven, drive, heater_config


@pytest.fixture
def sessions(shared_server):
    def run(*arguments):
        result = shared_server.run("sessions", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_list_and_show_print_names_as_plain_text(client, sessions, name):
    name = f"[bold]{name}:smile:"
    drive(client.open(name, heater_config()), Oven(), 3, comparator_costs={"[/old]": 100.0})
    assert name in sessions("list")
    shown = sessions("show", name)
    assert "against [/old] (measured)" in shown
    assert "heater (%): low 0.0, high 100.0" in shown


def test_mode_succeeds_only_once_the_plant_has_taken_it(shared_server, client, operator, name):
    session = client.open(name, heater_config())
    untaken = shared_server.run("sessions", "mode", name, "frozen", "--wait", "0.2")
    assert (untaken.returncode, "has not taken it" in untaken.stderr) == (1, True)
    with ThreadPoolExecutor() as threads:
        command = threads.submit(shared_server.run, "sessions", "mode", name, "off", "--wait", "99")
        wait_until(lambda: operator.mode == "off")
        assert session.step([45]).mode == "off"
    assert (command.result().returncode, "has taken it" in command.result().stdout) == (0, True)


def test_mode_fails_if_the_server_stops_before_the_plants_next_step(server):
    with pronc.connect(server.address, wait=30) as client, ThreadPoolExecutor() as threads:
        client.open("oven", heater_config())
        command = threads.submit(server.run, "sessions", "mode", "oven", "off", "--wait", "1")
        wait_until(lambda: "the mode is off" in server.log.read_text())
        server.stop()
        client.close(leave=False)
    assert (command.result().returncode, command.result().stdout) == (1, "")


def test_show_names_the_driver_each_trouble_and_who_asked(client, sessions, name):
    session = client.open(name, heater_config(cost_unit="EUR", temperature={"keep_high": 50}))
    session.set_mode("manual")
    for y in (45, 45, 95, 95):
        session.step([y], cost=2, overridden=True)
    shown = sessions("show", name)
    for text in ("own controller drives, since", "outside_limits", "2 EUR", "50.0% of the steps"):
        assert text in shown
    assert "loopback (plant)" in shown


def test_show_claims_no_control_that_the_learner_does_not_have(client, sessions, name):
    session = client.open(name, heater_config())
    session.step([45])
    session.set_mode("off")
    session.close()
    sessions("prune", name, "--keep-days", "0")
    shown = " ".join(sessions("show", name).split())
    for text in ("driver not known", "controller auto, not acting", "snapshots none"):
        assert text in shown


def test_a_plan_is_laid_out_by_time_with_its_ranges(capsys):
    config = config_to_wire(Config.parse(heater_config(period=60)))
    session = wire.GetSessionResponse(config=config, status={"name": "oven", "driver": "plant"})
    session.status.attached = True
    tables = {"u": [10, 20], "y": [44, 45], "deviation": [0.5, 1], "keep_low": [40, 41]}
    tables["keep_high"] = [50, float("inf")]
    plan = {key: {"columns": [{"values": values}]} for key, values in tables.items()}
    print_plan(wire.GetPlanResponse(plan=plan | {"binding": "heater is at its limit"}), session)
    lead, _, _, *rows = capsys.readouterr().out.splitlines()
    assert "heater is at its limit. It is not applied" in lead
    cells = [" ".join(row.split()[2:]) for row in rows]
    assert cells == ["10", "20 44 ± 0.5 40 to 50", "45 ± 1 from 41"]


def test_measured_regret_sums_the_steps_that_have_both_costs(client, sessions, name):
    session = client.open(name, heater_config())
    for cost, theirs in ((None, 9), (1, 3), (5, None), (2, 6)):
        session.step([45], cost, comparator_costs={"old": theirs})
    status = json.loads(sessions("show", name, "--json"))["status"]
    assert status["regrets"] == [{"comparator": "old", "value": -6, "basis": "measured"}]
    assert status["meanCost"] == pytest.approx(8 / 3)


def test_export_puts_what_was_applied_and_its_cost_on_the_step_they_belong_to(
    client, sessions, name
):
    config = heater_config(mode="manual", context=[{"name": "=1+1", "unit": "kW"}])
    session = client.open(name, config)
    session.step([44], time=0, context=[7])
    session.step([None], cost=2.5, applied=[30], setpoint=[50], time=60.5)
    assert sessions("export", name).splitlines() == [
        "time,step,temperature (degC),heater (%),'=1+1 (kW),temperature setpoint (degC),"
        "cost,mode,source,turn",
        "1970-01-01T00:00:00.000000+00:00,0,44.0,30.0,7.0,45.0,2.5,manual,manual,",
        "1970-01-01T00:01:00.500000+00:00,1,,30.0,,50.0,,manual,manual,",
    ]


def test_export_takes_dates_and_says_whose_turn_it_was(client, sessions, shared_server, name):
    session, day = client.open(name, heater_config(period=3600)), 86_400
    session.step([45], time=0)
    shared_server.run("trial", "start", name, "--block", "12h", "--washout", "0")
    turns = [session.step([45], time=time).turn for time in range(3600, 3 * day, 3600)]
    lines = sessions("export", name, "--from", "1970-01-02", "--to", "1970-01-02").splitlines()
    assert [line.split(",")[1] for line in lines[1:]] == [str(step) for step in range(24, 48)]
    assert [line.rpartition(",")[2] for line in lines[1:]] == turns[23:47]
    assert set(turns) == {"learner", "baseline"}


def test_rollback_restores_the_learner_and_can_itself_be_undone(client, sessions, operator, name):
    session, oven = client.open(name, heater_config()), Oven()
    last = drive(session, oven, 400)[-1]
    assert "±" in sessions("plan", name)
    assert "at step 0" in sessions("rollback", name, "--step", "100")
    [action] = drive(session, oven, 1)
    assert (action.step, action.u) == (400, last.u)
    assert "has no plan now" in sessions("plan", name)
    sessions("rollback", name, "--step", "400")
    drive(session, oven, 40)
    assert "±" in sessions("plan", name)
    assert [event.by for event in operator.events("rollback")] == ["loopback (command)"] * 2


def test_prune_deletes_history_and_the_session_goes_on(client, sessions, name):
    session = client.open(name, heater_config())
    drive(session, Oven(), 20)
    session.set_mode("frozen")
    assert "Deleted 0 steps" in sessions("prune", name, "--keep-days", "1")
    assert "Deleted 20 steps" in sessions("prune", name, "--keep-days", "0")
    assert session.step([45]).step == 20
    assert len(sessions("export", name).splitlines()) == 2


def test_a_running_plant_is_deleted_only_by_force(shared_server, client, sessions, name):
    session = client.open(name, heater_config())
    session.step([45])
    assert "is running" in shared_server.run("sessions", "delete", name).stderr
    sessions("delete", name, "--force")
    with pytest.raises(pronc.NotFoundError):
        session.step([45])
    assert client.open(name, heater_config("bgd")).next_step == 0


@pytest.mark.parametrize("command", [["show"], ["export"], ["delete"], ["mode", "off"]])
def test_an_unknown_session_is_named(shared_server, command):
    result = shared_server.run("sessions", command[0], "nobody", *command[1:])
    assert (result.returncode, result.stderr) == (1, "pronc: there is no session named 'nobody'\n")


def test_a_bad_name_or_file_is_named_as_it_was_given(shared_server, client, name, tmp_path):
    assert shared_server.run("sessions", "show", "a\udcff").stderr.startswith("pronc: session: ")
    client.open(name, heater_config())
    export = shared_server.run("sessions", "export", name, "-o", tmp_path / "none/steps.csv")
    assert export.stderr == f"pronc: --output: there is no folder {tmp_path / 'none'}\n"


def test_no_server_at_the_address_says_what_to_do():
    result = run_pronc("sessions", "list", "--server", f"127.0.0.1:{free_port()}")
    assert "pronc serve" in result.stderr


def test_a_long_list_has_the_layout_of_a_short_one(capsys):
    def printed(count):
        sessions = [{"name": f"炉 {number:03}", "mode": 1, "steps": 7} for number in range(count)]
        print_list(wire.ListSessionsResponse(sessions=sessions))
        return [line.rstrip() for line in capsys.readouterr().out.splitlines()]

    assert printed(MOST_FOLDED_ROWS + 1)[:4] == printed(3)
