import json
import subprocess

import grpc
import psycopg
import pytest

import pronc
from benchmarks.rig import REPOSITORY, Server, wait_until
from benchmarks.tanks import tanks_config
from pronc_api.v1.trials_pb2 import StartTrialRequest
from pronc_api.v1.trials_pb2_grpc import TrialServiceStub
from tests.server.scraping import samples


def value(server, name, **labels):
    [found] = [s.value for s in samples(server, name) if labels.items() <= s.labels.items()]
    return found


def test_the_metrics_follow_the_conventions_whatever_the_names(
    shared_server, client, name, program
):
    odd = f'{name} "}} \\n ü'
    client.open(name, tanks_config(mode="off"))
    session = client.open(odd, tanks_config())
    session.step([50, 50])
    session.step([95, 50], 3.0, comparator_costs={'a "rival"': 1.0})

    command, text = [program("promtool"), "check", "metrics"], shared_server.get("/metrics")
    check = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    regret = {"session": odd, "comparator": 'a "rival"', "basis": "measured"}
    assert value(shared_server, "pronc_regret", **regret) == 2.0
    assert value(shared_server, "pronc_cost", session=odd) == 3.0
    assert value(shared_server, "pronc_session_steps_total", session=odd) == 2


def test_past_the_cap_sessions_in_trouble_keep_their_series(tmp_path):
    with (
        Server(tmp_path, "--metric-sessions", "2") as server,
        pronc.connect(server.address, timeout=30, wait=30) as client,
    ):
        for name, level in {"a": 50, "b": 50, "c": 50, "z": 95}.items():
            client.open(name, tanks_config()).step([level, 50])
        assert {s.labels["session"] for s in samples(server, "pronc_session_info")} == {"a", "z"}
        assert value(server, "pronc_session_trouble", session="z", kind="outside_limits") == 1
        assert value(server, "pronc_sessions_omitted") == 2
        assert value(server, "pronc_steps_total", source="learner") == 3


def test_two_signals_with_one_trouble_are_two_conditions_and_one_session(server):
    with pronc.connect(server.address, timeout=30, wait=30) as client:
        session = client.open("tanks", tanks_config(mode="off"))
        for step in range(20):
            session.step([50, 50] if step < 5 else [None, None], 1.0)
        assert value(server, "pronc_session_trouble", kind="missing") == 1
        assert value(server, "pronc_sessions_in_trouble", kind="missing") == 1
        named = {s.labels["signal"] for s in samples(server, "pronc_session_condition")}
        assert named == {"level_0", "level_1"}
    assert samples(server, "pronc_session_condition") == []


def test_time_out_of_range_counts_only_steps_that_have_a_range(shared_server, client, name):
    session = client.open(name, tanks_config(mode="off"))
    session.step([50, 50])
    for level in (50, 51, 52, 53):
        session.step([level, 50], keep_high=[52.5, None])
    assert value(shared_server, "pronc_session_ranged_steps_total", session=name) == 4
    assert value(shared_server, "pronc_session_out_of_range_steps_total", session=name) == 1


def test_a_trial_and_a_condition_reach_grafanas_panels(server, program, tmp_path):
    with (
        pronc.connect(server.address, timeout=30, wait=30) as client,
        grpc.insecure_channel(server.address) as channel,
    ):
        session = client.open("tanks", tanks_config(cost_unit="EUR"))
        TrialServiceStub(channel).StartTrial(StartTrialRequest(session="tanks", block=8, washout=2))
        assert samples(server, "pronc_saving_ratio") == []
        cost = None
        for second in range(120):
            action = session.step([50 + second % 2, 50 - second % 2], cost, time=second)
            cost = (10 if action.turn == "baseline" else 8) + second % 7 / 100
        for second in range(120, 126):
            session.step([None, 50], cost, time=second)
        wait_until(lambda: samples(server, "pronc_saving_ratio"))
        marked = {"basis": "measured", "method": "trial"}
        assert value(server, "pronc_saving_ratio", **marked) == pytest.approx(0.2, abs=0.01)
        assert value(server, "pronc_step_saving", unit="EUR") == pytest.approx(2, abs=0.1)
        lines = server.get("/metrics").splitlines()

    panels = json.loads((REPOSITORY / "docker/grafana/dashboards/pronc.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    answered = [
        {
            "expr": f"count({query.replace('$session', '.*')}) > bool 0",
            "exp_samples": [{"value": 1}],
        }
        for query in queries
        if "pronc_saving" in query or "pronc_session_condition" in query
    ]
    assert len(answered) == 3
    scraped = [line.rsplit(" ", 1) for line in lines if 'session="tanks"' in line]
    series = [{"series": name, "values": figure} for name, figure in scraped]
    case = {"interval": "1m", "input_series": series, "promql_expr_test": answered}
    (tmp_path / "case.yml").write_text(json.dumps({"tests": [case]}))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "case.yml"], check=True)


def test_metrics_and_health_still_answer_when_the_store_is_down(tmp_path, postgresql):
    store = postgresql.new_database()
    cluster, _, database = store.rpartition("/")
    with (
        Server(tmp_path, store=store) as server,
        pronc.connect(server.address, timeout=30, wait=30) as client,
        psycopg.connect(f"{cluster}/postgres", autocommit=True) as owner,
    ):
        client.open("oven", tanks_config())
        wait_until(lambda: value(server, "pronc_store_up") == 1)
        owner.execute(f"DROP DATABASE {database} WITH (FORCE)")
        assert value(server, "pronc_store_up") == 0
        assert value(server, "pronc_session_info", session="oven") == 1
        assert server.get("/healthz") == "ok\n"
