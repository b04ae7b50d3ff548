"""What the driver of a protocol does: read points, write one, release one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from pronc.bridge.points import Point
from pronc.errors import Error

P = TypeVar("P", bound=Point)


class DeviceError(Error):
    """The device refused a request."""


class UnknownServiceError(DeviceError):
    """The device does not have the function or service that was asked of it."""


class NoAnswerError(DeviceError):
    """The device cannot be reached. The next request connects again."""


class PointValue(NamedTuple):
    """What reading a point gave."""

    value: float = math.nan
    """In engineering units."""
    raw: str = ""
    """As the device sent it."""
    fault: str = ""
    """Why the value is not to be believed."""
    override: str = ""
    """For a command's point, what has taken it over."""
    lost: bool = False
    """Whether the fault is that the whole device cannot be reached."""
    arrived: float = 0.0
    """For a message, when it came, on the monotonic clock. A repeat differs in this alone."""


class Found(NamedTuple):
    """A point that a device says it has."""

    name: str
    point: Point
    sample: PointValue
    unit: str = ""


class Duty(NamedTuple):
    """What a driver must know of its bridge before it connects."""

    period: float = 1.0
    commands: frozenset[Point] = frozenset()
    claim: Point | None = None
    """Given only if the bridge may write it."""


class BaseDriver(ABC, Generic[P]):
    """Connects when first asked, and again after a loss. Any call may raise `NoAnswerError`.

    It is given one call at a time.
    """

    @abstractmethod
    async def read(self, points: Sequence[P]) -> list[PointValue]:
        """Return a sample for each point, in few requests. One's fault is no other's."""

    @abstractmethod
    async def write(self, point: P, value: float, low: float, high: float) -> None:
        """Write a value, never rounding it out of `low` to `high`, or raise `DeviceError`."""

    async def release(self, point: P) -> None:
        """Withdraw what was written, where the protocol keeps a command in force."""

    def relinquishes(self, point: P) -> bool:
        """Whether `release` gives this command back to the device's own control."""
        return False

    @abstractmethod
    async def discover(self) -> list[Found]: ...

    @abstractmethod
    async def close(self) -> None:
        """Disconnect, and leave every point as it is."""


Driver: TypeAlias = BaseDriver[Any]
