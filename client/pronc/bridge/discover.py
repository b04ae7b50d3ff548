"""A device's points, as lines to paste into a bridge's file. Nothing here writes."""

from collections import Counter
from collections.abc import Iterator

from pronc.bridge.drivers import driver_for
from pronc.bridge.drivers.contract import Duty, Found
from pronc.bridge.network import Network
from pronc.errors import InvalidArgumentError
from pronc_control.config import MAX_NAME_LENGTH


async def discover(network: Network, device: str) -> list[str]:
    if device not in network.devices:
        raise InvalidArgumentError(f"--discover: {device!r} is not one of {[*network.devices]}")
    driver = driver_for(network.devices[device], Duty())
    try:
        return list(_lines(await driver.discover(), device))
    finally:
        await driver.close()


def _lines(points: list[Found], device: str) -> Iterator[str]:
    uses: Counter[str] = Counter()
    for name, point, sample, unit in points:
        name = stem = _printable(name)[: MAX_NAME_LENGTH - 6].strip() or "point"
        while uses[name]:
            uses[stem] += 1
            name = f"{stem} {uses[stem]}"
        uses[name] += 1
        keys = {"device": device} | point.model_dump(exclude_defaults=True)
        table = ", ".join(f"{key} = {_toml(value)}" for key, value in keys.items())
        remark = sample.fault or f"{sample.value:.6g} {unit}"
        yield f"{_toml(name)} = {{ {table} }}  # {_printable(remark).strip()}"


def _printable(text: str) -> str:
    """A device's words reach a terminal and a file, where they must stay words."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _toml(value: str | bool) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
