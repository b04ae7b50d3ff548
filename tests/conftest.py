import os
import signal

import benchmarks  # noqa: F401 (it sets variables that numpy and gRPC read on import)

# isort: split

import pytest

import pronc
from benchmarks.rig import PostgreSQL, Server, find_program
from tests.forked import Forked, kill_leftovers
from tests.operating import Operator

Server.launch = Forked
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each child compiles the whole project again
# A shell's background job ignores Ctrl-C, and so would the children that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # as under nohup


def pytest_sessionfinish():
    kill_leftovers()


@pytest.fixture(scope="session")
def program():
    """Finds a system program. Without it a test is skipped, except in CI, where it fails."""

    def find(name):
        path = find_program(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def server(tmp_path):
    """A server of the test's own, which it may stop, kill or pause."""
    with Server(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """A server that many tests use, each under its own session names."""
    with Server(tmp_path_factory.mktemp("shared")) as server:
        yield server


@pytest.fixture
def client(shared_server):
    with pronc.connect(shared_server.address, timeout=30, wait=30) as client:
        yield client


@pytest.fixture
def name():
    """A session name that no other test uses."""
    return f"session-{os.urandom(6).hex()}"


@pytest.fixture
def operator(shared_server, name):
    with Operator(shared_server, name) as operator:
        yield operator


@pytest.fixture(scope="session")
def postgresql(program):
    program("initdb")
    with PostgreSQL() as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def _state_folder(monkeypatch, tmp_path_factory):
    """No client remembers a session of the same name from another test."""
    monkeypatch.setenv("PRONC_STATE_DIR", str(tmp_path_factory.mktemp("state")))
