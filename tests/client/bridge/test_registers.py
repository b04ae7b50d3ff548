import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymodbus.client import ModbusTcpClient

from pronc.bridge.registers import Register

TYPES = ["uint16", "int16", "uint32", "int32", "float32", "uint64", "int64", "float64"]


@pytest.mark.parametrize("word_order", ["big", "little"])
@pytest.mark.parametrize("kind", TYPES)
def test_words_agree_with_another_implementation(kind, word_order):
    value = {"u": 12_345, "i": -12_345, "f": -1234.5}[kind[0]]
    datatype = ModbusTcpClient.DATATYPE[kind.upper()]
    words = ModbusTcpClient.convert_to_registers(value, datatype, word_order)
    register = Register(address=0, type=kind, word_order=word_order)
    assert register.encode(value) == words
    assert register.decode(words) == value


@pytest.mark.parametrize(
    ("word_order", "byte_order", "words"),
    [
        ("big", "big", [0x0102, 0x0304]),
        ("big", "little", [0x0201, 0x0403]),
        ("little", "big", [0x0304, 0x0102]),
        ("little", "little", [0x0403, 0x0201]),
    ],
)
def test_words_and_bytes_may_each_be_swapped(word_order, byte_order, words):
    register = Register(address=0, type="uint32", word_order=word_order, byte_order=byte_order)
    assert (register.encode(0x01020304), register.decode(words)) == (words, 0x01020304)


def test_scale_and_offset_give_engineering_units():
    register = Register(address=0, scale=0.1, offset=-40)
    assert register.decode([652]) == pytest.approx(25.2)
    assert register.encode(25.2) == [652]


@settings(derandomize=True, database=None)
@given(st.floats(0.26, 9.74), st.sampled_from([1.0, -1.0, 0.5, 0.3]))
def test_rounding_never_takes_a_command_out_of_its_range(value, scale):
    register = Register(address=0, type="int16", scale=scale)
    assert 0.26 <= register.decode(register.encode(value, 0.26, 9.74)) <= 9.74


@pytest.mark.parametrize(
    ("fields", "value"),
    [({}, -1), ({}, 65_536), ({"type": "float32"}, 1e39), ({"table": "coil"}, 2)],
)
def test_a_value_that_does_not_fit_is_refused_and_never_wraps(fields, value):
    with pytest.raises(ValueError, match="does not fit"):
        Register(address=0, **fields).encode(value)


def test_a_reading_is_valid_only_if_finite_and_in_range():
    register = Register(address=0, valid=(0, 10))
    assert [register.accepts(v) for v in (0, 10, -1, math.nan)] == [True, True, False, False]
    assert not Register(address=0).accepts(math.inf)
