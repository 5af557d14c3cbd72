"""Unitree's messages, against the vendor's CRC vectors and a field-by-field CDR writer."""

import struct
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from g1_model.errors import InputError
from g1_model.unitree import DAMPING, STIFFNESS, LowCmd, LowState, crc32

SLOT = np.arange(29)
COMMAND = LowCmd(5, (SLOT - 14) / 16, SLOT / 32, -1 - SLOT / 8, 40.0 + SLOT, 1 + SLOT / 4)


def cdr(codes, values, padding=b"\0"):
    """Serialise primitives by CDR's one rule: each is aligned to its own size."""
    body = b""
    for code, value in zip(codes, values, strict=True):
        body += padding * (-len(body) % struct.calcsize(code)) + struct.pack("<" + code, value)
    return b"\0\1\0\0" + body


def vendor_low_state(padding):
    """The LowState whose CRC Unitree's SDK gives as 0x2F037A2F."""
    codes = "IIBBI" + "f" * 13 + "h" + "BffffhhfIIIIIII" * 35 + "B" * 40 + "IIIII"
    values = [0, 0, 0, 5, 1000, 1] + [0] * 13
    for slot in range(35):
        values += [1, (slot - 14) / 16, 0, 0, 0, 30, 40] + [0] * 8 if slot < 29 else [0] * 15
    return cdr(codes, values + [0, 0, 0, 1] + [0] * 40 + [0x2F037A2F], padding)


def test_crc_vectors():
    """The CRC is the one that Unitree's C++ computes."""
    assert crc32(struct.pack("<I", 0x12345678)) == 0xDF8A8A2B
    assert crc32(bytes(1000)) == 0xFE172F9F
    assert LowCmd(5, kd=8.0).to_bytes()[-4:] == struct.pack("<I", 0xE61896D2)


def test_low_cmd_is_byte_exact():
    """Every field of a LowCmd is where CDR puts it, under the vendor's CRC."""
    values = [0, 5]
    for i in range(35):
        motor = [1, (i - 14) / 16, i / 32, -1 - i / 8, 40 + i, 1 + i / 4, 0]
        values += motor if i < 29 else [0] * 7
    codes = "BB" + "BfffffI" * 35 + "IIIII"
    assert COMMAND.to_bytes() == cdr(codes, values + [0, 0, 0, 0, 0x6CAEFF2D])


@pytest.mark.parametrize("padding", [b"\0", b"\xa5"])
def test_vendor_low_state_parses(padding):
    """A LowState from another writer passes its CRC, whatever is left in the padding."""
    state = LowState.from_bytes(vendor_low_state(padding))
    assert (state.mode_machine, state.tick) == (5, 1000)
    assert state.quaternion.tolist() == [1, 0, 0, 0]
    assert np.array_equal(state.q, (SLOT - 14) / 16)


def test_round_trips():
    """Every field of both messages survives, with a different value in each joint."""
    random = np.random.default_rng(0)
    arrays = [random.normal(size=size).astype("f4") for size in (4, 3, 3, 3, 29, 29, 29)]
    for message in (COMMAND, LowState(11, 2**32 - 1, *arrays)):
        parsed = message.from_bytes(message.to_bytes())
        for field in fields(message):
            assert np.array_equal(getattr(parsed, field.name), getattr(message, field.name))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 28), st.integers(0, 19), st.integers(0, 7))
def test_a_flipped_bit_is_caught(motor, byte, bit):
    """One wrong bit in any motor's command fails the CRC."""
    data = bytearray(COMMAND.to_bytes())
    data[8 + 28 * motor + byte] ^= 1 << bit
    with pytest.raises(InputError, match="CRC"):
        LowCmd.from_bytes(bytes(data))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "has 0 bytes"),
        (COMMAND.to_bytes()[:-4], "has 1000 bytes"),
        (b"\0\0" + COMMAND.to_bytes()[2:], "little-endian"),
        (replace(COMMAND, kp=np.nan).to_bytes(), "not finite"),
    ],
    ids=["empty", "short", "big-endian", "nan"],
)
def test_bad_bytes_are_refused(data, cause):
    """A message that cannot be trusted is refused with its cause."""
    with pytest.raises(InputError, match=cause):
        LowCmd.from_bytes(data)


def test_gains_follow_from_the_motors():
    """The computed gains are the published ones for hip pitch, knee, ankle, elbow and wrist."""
    joints = [0, 3, 4, 18, 28]
    assert STIFFNESS[joints] == pytest.approx([40.179, 99.098, 28.501, 14.251, 16.778], abs=1e-3)
    assert DAMPING[joints] == pytest.approx([2.558, 6.309, 1.814, 0.907, 1.068], abs=1e-3)
