"""Several workers are one server, and the death of one costs nothing that was answered."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

import pronc
from benchmarks.rig import Server, free_port, is_running, run_pronc, wait_until
from pronc_api.v1 import sessions_pb2
from pronc_server.store import reads
from pronc_server.workers.crew import Crew
from tests.heater import Oven, drive, heater_config, heater_controller, powers, run
from tests.operating import Operator
from tests.server.bench import connected
from tests.server.scraping import samples, total

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the rig reads /proc")

WORKERS = 3
NAMES = [f"kiln-{number}" for number in range(8)]
VISITS = 8
"""Each new connection reaches a worker by chance."""


@pytest.fixture
def server(tmp_path):
    assert {Crew(None, size=WORKERS).owner(name) for name in NAMES} == {*range(WORKERS)}
    with Server(tmp_path, "--workers", str(WORKERS)) as server:
        yield server


@pytest.fixture
def client(server):
    with pronc.connect(server.address, timeout=60) as client:
        yield client


def undisturbed(seed, steps):
    return powers(run(heater_controller(), Oven(seed), steps))


def drive_together(client, ovens, steps):
    actions = {session: [] for session in ovens}
    for _ in range(steps):
        readings = {s: pronc.Reading([oven.y], oven.cost) for s, oven in ovens.items()}
        for session, action in client.step_many(readings).items():
            actions[session] += powers([action])
            ovens[session].apply(action.u[0])
    return actions


def test_killed_workers_are_replaced_and_change_no_action_and_no_count(tmp_path, location):
    with (
        Server(tmp_path, "--workers", str(WORKERS), store=location) as server,
        pronc.connect(server.address, timeout=60) as client,
    ):
        ovens = {client.open(name, heater_config()): Oven(i) for i, name in enumerate(NAMES)}
        runs = [drive_together(client, ovens, 20)]
        for worker in server.workers():
            os.kill(worker, signal.SIGKILL)
            runs.append(drive_together(client, ovens, 20))
        for seed, session in enumerate(ovens):
            actions = [u for run in runs for u in run[session]]
            assert actions == undisturbed(seed, 20 * len(runs))
        assert total(server, "pronc_steps_total") == 20 * len(runs) * len(NAMES)
        assert total(server, "pronc_replaced_workers_total") == len(server.workers()) == WORKERS
        assert total(server, "pronc_resident_sessions") == len(NAMES)


def test_no_request_of_an_operator_moves_a_session(server, client):
    def epoch():
        with connected(server.store) as database:
            return reads.listing(database, "oven").lease.epoch

    session, oven = client.open("oven", heater_config()), Oven()
    drive(session, oven, 3)
    before = epoch()
    for visit in range(VISITS):
        with Operator(server, "oven") as operator:
            operator.set_mode("manual", [visit])
            assert powers(drive(session, oven, 1)) == [visit]
            operator.service.GetPlan(sessions_pb2.GetPlanRequest(session="oven"))
            operator.service.Rollback(sessions_pb2.RollbackRequest(session="oven"))
            assert operator.status.steps == len(operator.rows()) == session.next_step
        assert json.loads(server.get("/api/session?session=oven"))["action"] == [visit]
        assert json.loads(server.get("/api/response?session=oven"))["step"] == session.next_step
    assert server.run("trial", "start", "oven", "--block", "1h").returncode == 0
    assert "oven" in server.get("/report?session=oven")
    assert epoch() == before


def test_every_worker_shows_every_session_as_it_is_now(server, client):
    ovens = {client.open(name, heater_config()): Oven() for name in NAMES}
    for steps in range(1, VISITS):
        drive_together(client, ovens, 1)
        shown = json.loads(server.get("/api/sessions"))["sessions"]
        assert [(row["name"], row["steps"]) for row in shown] == [(n, steps) for n in NAMES]
        assert total(server, "pronc_session_steps_total") == steps * len(NAMES)
        assert total(server, "pronc_step_duration_seconds_count") == steps * len(NAMES)
        with Operator(server, "") as operator:
            listed = operator.service.ListSessions(sessions_pb2.ListSessionsRequest()).sessions
        assert [(s.name, s.steps) for s in listed] == [(name, steps) for name in NAMES]


def test_the_metrics_follow_the_conventions_and_show_each_process(server, program):
    command = [program("promtool"), "check", "metrics"]
    check = subprocess.run(command, input=server.get("/metrics"), capture_output=True, text=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    memories = samples(server, "process_resident_memory_bytes")
    assert [sample.labels for sample in memories] == [{"worker": w} for w in "012"]


def test_a_refusal_from_another_worker_keeps_its_code_and_spares_the_other_steps(server, client):
    sessions = [client.open(name, heater_config()) for name in NAMES]
    with pronc.connect(server.address, remember=False) as rival:
        for name in NAMES[::2]:
            rival.open(name, heater_config())
        results = client.step_many({session: pronc.Reading([45]) for session in sessions})
    assert [type(result) for result in results.values()] == [pronc.FencedError, pronc.Action] * 4
    for name in NAMES[:4]:
        assert "no session named" in server.run("sessions", "show", f"{name}?").stderr


def test_the_limits_are_the_whole_servers(tmp_path):
    options = "--workers", str(WORKERS), "--max-sessions", "4", "--max-streams", "4"
    with Server(tmp_path, *options) as server, ExitStack() as stack:
        clients = [stack.enter_context(pronc.connect(server.address)) for _ in range(5)]
        for client, name in zip(clients, NAMES[:4], strict=False):
            client.open(name, heater_config())
        with pytest.raises(pronc.LimitError, match="--max-sessions"):
            clients[0].open(NAMES[4], heater_config())
        with pytest.raises(pronc.LimitError, match="--max-streams"):
            clients[4].open(NAMES[0], heater_config())


def test_sigterm_checkpoints_every_session_and_ends_every_worker(server, client):
    drive_together(client, {client.open(name, heater_config()): Oven() for name in NAMES}, 3)
    client.close(leave=False)
    workers = server.workers()
    assert server.stop() == 0
    assert not any(map(is_running, workers))
    with connected(server.store) as database:
        assert database.execute("SELECT count(*) FROM journal") == [(0,)]
    assert {json.loads(line)["level"] for line in server.log.read_text().splitlines()} == {"info"}


def test_the_store_goes_on_under_another_number_of_workers_after_a_kill(server, client):
    session, oven, actions = client.open("oven", heater_config()), Oven(), []
    for workers in ("2", "1", "4"):
        actions += drive(session, oven, 10)
        server.kill()
        server.command[-1] = workers
        server.start()
    assert powers(actions + drive(session, oven, 10)) == undisturbed(0, 40)


@pytest.mark.parametrize("shared", ["--listen", "--http", "--store"])
def test_a_second_server_may_share_no_address_and_no_file(server, tmp_path, shared):
    taken = {"--listen": server.address, "--http": server.http_address, "--store": server.store}
    options = {name: f"127.0.0.1:{free_port()}" for name in taken} | {"--store": tmp_path / "b.db"}
    options[shared] = taken[shared]
    result = run_pronc("serve", "--workers", "2", *(f"{k}={v}" for k, v in options.items()))
    assert result.returncode == 1
    assert ("another pronc server" if shared == "--store" else "in use") in result.stderr


def test_a_hung_worker_is_killed_and_replaced(tmp_path):
    server = Server(tmp_path, "--workers", "2")
    impatient = "from pronc_server.workers import foreman; foreman.MISSED_BEATS = 4"
    server.command[1:3] = "-c", f"import pronc_cli.main as cli; {impatient}; cli.main()"
    server.launch = subprocess.Popen
    with server:
        os.kill(hung := server.workers()[0], signal.SIGSTOP)
        wait_until(lambda: not is_running(hung) and len(server.workers()) == 2)
        with pronc.connect(server.address, timeout=60) as client:
            for name in NAMES:
                assert client.open(name, heater_config()).step([45]).step == 0
    assert "has hung" in server.log.read_text()
