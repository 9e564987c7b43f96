"""The frames of the serial link. Only a frame's first byte has its top bit set, so both ends find the next one."""

import numpy as np

from logic2hw.common.arrays import Array

START = 0x80
PAYLOAD = 7  # bits a byte
KINDS = {"scores": 1, "label": 2, "both": 3}  # in the first byte of an answer. A request has 0.
BAUD = 1_000_000  # which divides the clock of every board


def frame(kind: int, bits: Array) -> bytes:
    """The first byte, the bits from the lowest, and a checksum."""
    groups = np.pad(bits, (0, -len(bits) % PAYLOAD)).reshape(-1, PAYLOAD)
    content = [kind, *(groups @ (1 << np.arange(PAYLOAD))).tolist()]
    checksum = 0
    for value in content:
        checksum = (checksum << 1 & 0x7F | checksum >> 6) ^ value
    return bytes([START | kind, *content[1:], checksum])


def frame_length(bits: int) -> int:
    return 2 + -(-bits // PAYLOAD)


def unframe(content: bytes) -> Array | None:
    """The bits, padded to whole bytes, or None if the frame is damaged."""
    bits = (np.frombuffer(content[1:-1], np.uint8)[:, None] >> np.arange(PAYLOAD) & 1).ravel()
    return bits if content and frame(content[0] & 0x7F, bits) == content else None
