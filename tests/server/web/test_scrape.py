import subprocess

import psycopg
from prometheus_client.parser import text_string_to_metric_families

import pronc
from benchmarks.rig import Server, wait_until
from benchmarks.tanks import tanks_config
from pronc_control.config import Config
from pronc_control.learner import Estimate
from pronc_server.session import Session
from pronc_server.trouble import Standing
from pronc_server.web.scrape import LINES_AT_ONCE, session_lines


def samples(server, name):
    families = text_string_to_metric_families(server.get("/metrics"))
    return [sample for family in families for sample in family.samples if sample.name == name]


def value(server, name, **labels):
    [found] = [s.value for s in samples(server, name) if labels.items() <= s.labels.items()]
    return found


def test_the_metrics_follow_the_conventions_whatever_the_names(
    shared_server, client, name, program
):
    odd = f'{name} "}} \\n ü'
    for index in range(LINES_AT_ONCE):
        client.open(f"{name}-{index}", tanks_config(mode="off"))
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


def test_an_estimate_is_labelled_as_one():
    status = Session("oven", Config.parse(tanks_config())).status()
    lines = session_lines(Standing(status._replace(estimate=Estimate(-2, -3, -1)), []))
    regrets = [(labels["basis"], figure) for name, labels, figure in lines if "regret" in name]
    assert regrets == [("estimated", -2), ("estimated", -3), ("estimated", -1)]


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
