import json
import os
import pty
import re
import signal
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import pytest
import yaml

from benchmarks.rig import PRONC, REPOSITORY, free_port, wait_until

DEMO = [*PRONC, "demo", "--steps", "200"]
DOCKER = REPOSITORY / "docker"


@pytest.fixture
def home(tmp_path):
    """Stands for every place where the demo could leave a file."""
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def environment(home):
    places = dict.fromkeys(("HOME", "XDG_DATA_HOME", "TMPDIR"), str(home))
    return os.environ | places | {"PRONC_STORE": str(home / "mine.db")}


def refuses_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) != 0


def test_off_a_terminal_the_demo_prints_results_and_leaves_nothing_behind(home):
    output = subprocess.check_output(DEMO, env=environment(home), cwd=home, text=True)
    plants = re.findall(r"^(\w+), 200 steps", output, re.MULTILINE)
    assert plants == ["hall", "house"]
    bills = re.findall(r"\(auto\) +(\S+) +(\S+)% +\S+%\n +conventional controller +(\S+)", output)
    assert len(bills) == 2
    for ours, saving, usual in (map(float, figures) for figures in bills):
        assert saving == pytest.approx(100 * (1 - ours / usual), abs=0.2)
    assert ":50051" not in output, "a real server may be running there"
    assert refuses_connections(re.search(r"http://\S+", output)[0])
    assert list(home.iterdir()) == []


@contextmanager
def demo_on_a_terminal(home):
    """Yield the process and its page's address, once the results are out."""
    screen, terminal = pty.openpty()
    streams = {"stdout": terminal, "stderr": terminal}
    with subprocess.Popen(DEMO, env=environment(home), start_new_session=True, **streams) as demo:
        os.close(terminal)
        try:
            shown = b""
            while not (watch := re.search(rb"Watch them at (\S+) ", shown)):
                shown += os.read(screen, 4096)
            yield demo, watch[1].decode()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(demo.pid, signal.SIGKILL)
            os.close(screen)


@contextmanager
def prometheus(program, folder, page):
    """Yield a function that asks a real Prometheus, which has the shipped rules."""
    job = {"job_name": "pronc", "static_configs": [{"targets": [page.removeprefix("http://")]}]}
    config = {
        "global": {"scrape_interval": "1s"},
        "rule_files": [str(DOCKER / "prometheus/alerts.yml")],
        "scrape_configs": [job],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [program, "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression):
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        with suppress(OSError), opener.open(url) as response:
            return [s for s in json.load(response)["data"]["result"] if s["value"][1] != "NaN"]

    with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=folder) as process:
        try:
            yield query
        finally:
            process.kill()


def test_on_a_terminal_the_demo_feeds_every_grafana_panel_until_ctrl_c(home, tmp_path, program):
    panels = json.loads((DOCKER / "grafana/dashboards/pronc.json").read_text())["panels"]
    unanswered = [
        target["expr"].replace("$session", ".*").replace("$__rate_interval", "1m")
        for panel in panels
        for target in panel["targets"]
        if not re.search("pronc_saving|pronc_session_condition", target["expr"])  # none in a demo
    ]
    assert len(unanswered) >= len(panels) > 0

    def all_answered():
        unanswered[:] = [expression for expression in unanswered if not query(expression)]
        return not unanswered

    with demo_on_a_terminal(home) as (demo, page):
        with prometheus(program("prometheus"), tmp_path, page) as query:
            with suppress(TimeoutError):
                wait_until(all_answered)
            assert unanswered == []
            wait_until(lambda: query("count(delta(pronc_session_steps_total[1m]) > 0) == 2"))
        os.killpg(demo.pid, signal.SIGINT)
        assert demo.wait(60) == 0
        assert refuses_connections(page)
    assert list(home.iterdir()) == []
