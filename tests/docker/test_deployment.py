"""What can be checked in seconds. `python -m docker.rehearsal` builds and runs the images."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from benchmarks.rig import REPOSITORY
from pronc_control import conditions
from pronc_server.access.credentials import read_grants
from pronc_server.access.grants import digest
from pronc_server.sessions.trouble import KINDS
from pronc_server.web.series import FAMILIES

DOCKER = REPOSITORY / "docker"
ALERTS = DOCKER / "prometheus/alerts.yml"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]


def test_each_alert_fires_when_it_should_and_not_before(program):
    cases = DOCKER / "prometheus/alerts_test.yml"
    subprocess.run([program("promtool"), "test", "rules", cases], check=True)
    checks = [
        c for test in yaml.safe_load(cases.read_text())["tests"] for c in test["alert_rule_test"]
    ]
    fired = {check["alertname"] for check in checks if check.get("exp_alerts")}
    assert fired == {rule["alert"] for rule in RULES}


@pytest.fixture
def exported(shared_server):
    return {*FAMILIES, *re.findall(r"^pronc_\w+", shared_server.get("/metrics"), re.MULTILINE)}


def test_the_alerts_use_only_what_the_server_exports(exported):
    expressions = " ".join(rule["expr"] for rule in RULES)
    assert set(re.findall(r"pronc_\w+", expressions)) <= exported
    assert set(re.findall(r'kind="(\w+)"', expressions)) <= set(KINDS)


def test_the_metrics_of_the_first_release_keep_their_names(exported):
    """All but `pronc_regret_bound`, which went with the estimate that it bounded."""
    names = """
        steps_total late_actions_total step_duration_seconds_bucket errors_total store_up
        learner_failures_total store_failures_total resident_sessions sessions sessions_in_trouble
        sessions_omitted session_info session_trouble session_steps_total authority_ratio cost
        session_last_seen_timestamp_seconds regret"""
    assert {f"pronc_{name}" for name in names.split()} <= exported


def test_every_condition_has_an_alert():
    expressions = " ".join(rule["expr"] for rule in RULES)
    named = "|".join(re.findall(r'kind=~"([\w|]+)"', expressions)).split("|")
    assert sorted([*named, "alarm"]) == sorted(conditions.KINDS)  # which is `outside_limits`


def test_the_manual_lists_every_metric_and_alert(exported):
    manual = (REPOSITORY / "docs/monitoring.md").read_text()
    metrics = {re.sub(r"_(bucket|count|sum)$", "", name) for name in exported}
    assert set(re.findall(r"`(pronc_\w+)", manual)) == metrics
    assert set(re.findall(r"`(Pronc\w+)", manual)) == {rule["alert"] for rule in RULES}


def test_prometheus_accepts_its_configuration(program):
    config = DOCKER / "prometheus/prometheus.yml"
    subprocess.run([program("promtool"), "check", "config", "--syntax-only", config], check=True)


def test_compose_publishes_only_on_loopback_and_gives_the_key_only_to_servers(program):
    command = [program("docker-compose"), "--profile=replicas", "config", "--format=json"]
    services = json.loads(subprocess.check_output(command, cwd=DOCKER))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    holders = {
        name
        for name, service in services.items()
        if "credentials" in [mount["source"] for mount in service["volumes"]]
    }
    assert holders == {"credentials", "server", "replica-1", "replica-2"}


@pytest.mark.parametrize("follow", [{}, {"PRONC_FOLLOW_DNS": "1"}], ids=["hosts", "dns"])
def test_haproxy_accepts_its_configuration(program, follow):
    addresses = dict.fromkeys(("PRONC_BIND", "PRONC_REPLICA_1", "PRONC_REPLICA_2"), "127.0.0.1:1")
    command = [program("haproxy"), "-c", "-f", DOCKER / "haproxy.cfg"]
    subprocess.run(command, env=addresses | follow, check=True)


def test_the_secrets_are_made_however_often_that_is_interrupted(tmp_path):
    for volume in ("credentials", "access/plants", "access/metrics", "access/database"):
        (tmp_path / volume).mkdir(parents=True)
    script = (DOCKER / "make-credentials.sh").read_text()
    script = re.sub(r"(?<![\w/])/(credentials|access)\b", r"./\1", script)
    # The first `create` and the first `add-token` of each name are done, and then the power fails.
    failing = f"""
        python() {{ {shlex.quote(sys.executable)} "$@"; }}
        pronc() {{
            printed=$(python -m pronc_cli "$@") || return
            if [ "$2" != revoke ] && mkdir "cut$2$4" 2>/dev/null; then kill -9 $$; fi
            echo "$printed"
        }}
    """
    command = ["sh", "-c", failing + script, "make-credentials", "hall"]
    exits = [subprocess.run(command, cwd=tmp_path, check=False).returncode for _ in range(5)]
    assert exits == [-9, -9, -9, 0, 0]
    made, given = tmp_path / "credentials", tmp_path / "access"
    tokens = [(given / file).read_text().strip() for file in ("metrics/token", "plants/hall")]
    assert read_grants(made).keys() == set(map(digest, tokens))
    assert (given / "plants/cert.pem").read_text() == (made / "cert.pem").read_text()
    assert (made / "pgpass").read_text().endswith((given / "database/password").read_text())


def test_a_checkout_has_lf_even_where_git_prefers_crlf(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    shutil.copy(REPOSITORY / ".gitattributes", tmp_path)
    script = Path(shutil.copy(DOCKER / "simulator.sh", tmp_path))
    git = ["git", "-C", tmp_path, "-c", "core.autocrlf=true"]
    subprocess.run([*git, "add", "."], check=True)
    script.unlink()
    subprocess.run([*git, "checkout", "."], check=True)
    assert b"\r" not in script.read_bytes()
