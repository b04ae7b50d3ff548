"""Clients in other processes: a forked one, and the last release's."""

import os
import subprocess
import sys
import tarfile

import pytest

from benchmarks.rig import REPOSITORY
from tests.heater import heater_config

RELEASE = "cbd0776"
"""The commit of 0.1.0."""

FORKS = """
import os, sys, pronc
client = pronc.connect(sys.argv[1], wait=30)
if os.fork() == 0:
    for call in (lambda: pronc.connect(sys.argv[1]), client.close):
        try:
            call()
        except pronc.Error as error:
            print(error, flush=True)
    os._exit(0)
os.wait()
"""

OLD_PROGRAM = """
import os, sys, pronc
assert pronc.__file__.startswith(os.getcwd())
with pronc.connect(sys.argv[1], wait=30) as client:
    history = [pronc.Reading([45], 1, applied=[35])] * 5
    session = client.open(sys.argv[2], {config}, history=history)
    actions = [session.step([40], cost=1, setpoint=[46]) for _ in range(20)]
    session.set_mode("manual", [12])
    actions += client.step_many({{session: pronc.Reading([40])}}).values()
    session.set_mode("off")
    session = client.open(sys.argv[2], {config})
    actions.append(session.step([40]))
print([(a.step, float(a.u[0]), a.source, a.mode) for a in actions])
"""


def python(program, *arguments, **options):
    command = [sys.executable, "-c", program, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_child_forked_after_connecting_raises_with_the_cause(shared_server):
    assert python(FORKS, shared_server.address).count("forked after its parent") == 2


def test_the_client_of_the_last_release_drives_this_server(shared_server, operator, name, tmp_path):
    folders, archive = ["client", "control", "proto"], tmp_path / "release.tar"
    command = ["git", "archive", "-o", archive, RELEASE, *folders]
    if subprocess.run(command, cwd=REPOSITORY, capture_output=True).returncode:
        pytest.skip("this copy has no history")
    with tarfile.open(archive) as files:
        files.extractall(tmp_path, filter="data")
    path = os.pathsep.join(str(tmp_path / folder) for folder in folders)
    program = OLD_PROGRAM.format(config=heater_config(period=1000))
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}
    printed = python(program, shared_server.address, name, **options)
    history = operator.history()
    assert printed.strip() == str(history)
    assert history[20:] == [(20, 12, "manual", "manual"), (21, 0, "safe", "off")]
    assert not operator.status.attached
