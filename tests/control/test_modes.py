from itertools import permutations

from pronc_control.config import Config
from pronc_control.modes import Modes
from tests.heater import heater_config


def outcomes(*requests):
    """Return the modes that result from every order of arrival, with each request sent twice."""
    results = set()
    for order in permutations(requests):
        modes = Modes(Config.parse(heater_config()))
        for origin, made, mode in order + order:
            modes.request(mode, (), origin, made)
        results.add(modes.mode)
    return results


def test_the_latest_request_holds_in_any_order_of_arrival():
    assert outcomes(("plant", 1, "manual"), ("file", 2, "frozen"), ("operator", 3, "shadow")) == {
        "shadow"
    }


def test_no_earlier_request_undoes_a_stop():
    assert outcomes(("plant", 1, "manual"), ("file", 2, "frozen"), ("operator", 3, "off")) == {
        "off"
    }


def test_a_stop_that_its_own_maker_has_overtaken_is_void():
    assert outcomes(("plant", 1, "off"), ("plant", 2, "manual")) == {"manual"}


def test_a_clock_that_is_set_back_blocks_no_request():
    modes = Modes(Config.parse(heater_config()))
    modes.request("off", made=2e9)
    assert modes.request("frozen", made=modes.clock(1e9))
