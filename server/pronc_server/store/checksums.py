"""A checksum in front of everything stored, so that damage is found before it is believed.

A blob's checksum also covers where it lies: its session, its table and its row's numbers.
"""

import zlib

SIZE = 4


def seal(body: bytes, key: int, *place: str | int) -> bytes:
    return _pack(zlib.crc32(body, zlib.crc32(repr(place).encode())) + key) + body


def unseal(blob: object, key: int, *place: str | int) -> bytes:
    """Return the body, or nothing if the blob is damaged or does not belong here."""
    if isinstance(blob, bytes) and seal(body := blob[SIZE:], key, *place) == blob:
        return body
    return b""


def move(blob: bytes, key: int, new_key: int) -> bytes:
    """Give a blob to a session's copy. A damaged one stays damaged."""
    return _pack(int.from_bytes(blob[:SIZE], "little") - key + new_key) + blob[SIZE:]


def seal_text(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x} {text}"


def unseal_text(stored: object) -> str:
    if isinstance(stored, str) and seal_text(text := stored.partition(" ")[2]) == stored:
        return text
    return ""


def _pack(checksum: int) -> bytes:
    return (checksum & 0xFFFF_FFFF).to_bytes(SIZE, "little")
