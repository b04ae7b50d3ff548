"""Numbers to and from MQTT payloads: plain text, or a field of JSON."""

import json
from collections.abc import Iterator
from typing import Any

from pronc.bridge.points import Topic

WORDS = {"off": 0, "false": 0, "closed": 0, "on": 1, "true": 1, "open": 1}
DEEPEST = 8


def decode(point: Topic, payload: str) -> float:
    """Return the value in engineering units, or raise `ValueError`, saying what was there."""
    found = parse(payload)
    for key in point.field.split(".") if point.field else ():
        try:
            found = found[int(key)] if isinstance(found, list) else found[key]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"{point.topic} has no field {point.field!r}") from None
    try:
        return point.from_raw(_number(found, point.states))
    except (TypeError, ValueError, OverflowError):
        hint = ": name its field" if isinstance(found, dict | list) else ""
        raise ValueError(f"{point} reads {found!r:.40}, which is not a number{hint}") from None


def encode(point: Topic, value: float, low: float, high: float) -> str:
    raw: Any = float(f"{point.to_raw(value):.12g}")
    if point.states:
        raw = point.states[point.to_whole(value, low, high)]
    elif raw.is_integer():
        raw = int(raw)  # many devices refuse "1.0"
    if not point.field:
        return str(raw)
    for key in reversed(point.field.split(".")):
        raw = {key: raw}
    return json.dumps(raw)


def fields(payload: str) -> Iterator[str]:
    """Yield the path of each single value in a payload. That of a plain one is empty."""

    def walk(found: Any, path: tuple[str, ...]) -> Iterator[str]:
        if not isinstance(found, dict | list):
            yield ".".join(path)
        elif len(path) < DEEPEST:
            for key, part in found.items() if isinstance(found, dict) else enumerate(found):
                yield from walk(part, (*path, str(key)))

    return walk(parse(payload), ())


def says_online(payload: str) -> bool:
    found = parse(payload)
    word = found.get("state") if isinstance(found, dict) else found
    return str(word).strip().casefold() in ("online", "true", "1", "on")


def parse(payload: str) -> Any:
    """Return what a payload holds as JSON, or else its text."""
    try:
        return json.loads(payload)
    except (ValueError, RecursionError):
        return payload


def _number(found: Any, states: tuple[str, ...]) -> float:
    if not isinstance(found, str):
        return float(found)
    word = found.strip().casefold()
    words = {state.casefold(): index for index, state in enumerate(states)} or WORDS
    return float(words.get(word, word))
