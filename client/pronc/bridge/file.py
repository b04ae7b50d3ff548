"""Reading a bridge's file, and the log that it may start from."""

from functools import partial
from pathlib import Path

from pronc.bridge.config import BridgeConfig
from pronc.bridge.cost import Cost
from pronc.bridge.network import Network
from pronc.bridge.outside import FOLDER
from pronc.config_file import read_config, read_toml, read_warm_start
from pronc.errors import checking
from pronc.values import Reading
from pronc_control.settings import Settings


class DevicesOnly(Settings, extra="ignore"):
    bridge: Network


def load_bridge(path: Path) -> tuple[BridgeConfig, list[Reading]]:
    """Return the config and its warm start. Raises `pronc.InvalidArgumentError`."""
    table, log = read_config(path)
    FOLDER.set(path.parent)
    with checking(f"{path}: "):
        config = BridgeConfig.parse(table)
    # A log is priced as the live plant will be, unless that takes a meter.
    cost = Cost(config.bridge.cost)
    pricing = None if cost.meters else partial(cost.of_step, metered=())
    return config, read_warm_start(log, config, pricing) if log else []


def load_network(path: Path) -> Network:
    """Return the devices of a file, whose other parts need not have been written yet."""
    FOLDER.set(path.parent)
    with checking(f"{path}: "):
        return DevicesOnly.parse(read_toml(path)).bridge
