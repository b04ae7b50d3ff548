import pytest

from tests.client.plant_program import Program
from tests.client.relay import Relay


@pytest.fixture
def link(shared_server):
    with Relay(shared_server) as relay:
        yield relay


@pytest.fixture
def plant(link, name):
    program = Program(link.address, name)
    yield program
    program.kill()
