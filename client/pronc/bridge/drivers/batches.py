"""Reading many points in one request, from devices that will not always have that."""

from collections.abc import Awaitable, Callable
from typing import Generic

from pronc.bridge.drivers.contract import DeviceError, NoAnswerError, P, PointValue


class HungUpError(NoAnswerError):
    """The device was reached but left a request unanswered, as some do in place of refusing it."""


class Batches(Generic[P]):
    """Halves a batch that fails, down to the point at fault.

    If no point is at fault, and the batch has never been read whole, it was too much for the
    device, and is not asked for again.
    """

    def __init__(
        self,
        fetch: Callable[[tuple[P, ...]], Awaitable[list[PointValue]]],
        cut: Callable[[tuple[P, ...]], int] = lambda batch: len(batch) // 2,
    ) -> None:
        self._fetch, self._cut = fetch, cut
        self._proven: set[tuple[P, ...]] = set()
        self._too_much: set[tuple[P, ...]] = set()

    async def read(self, batch: tuple[P, ...]) -> list[PointValue]:
        return (await self._read(batch))[0]

    async def _read(self, batch: tuple[P, ...]) -> tuple[list[PointValue], bool]:
        """Return the samples, and whether a single point was refused."""
        if batch not in self._too_much:
            try:
                samples = await self._fetch(batch)
            except NoAnswerError as error:
                if not isinstance(error, HungUpError) or len(batch) == 1 or batch in self._proven:
                    raise
            except DeviceError as error:
                if len(batch) == 1:
                    return [PointValue(fault=str(error))], True
            else:
                self._proven.add(batch)
                return samples, False
        cut = self._cut(batch)
        first, first_refused = await self._read(batch[:cut])
        second, second_refused = await self._read(batch[cut:])
        refused = first_refused or second_refused
        if not refused and batch not in self._proven:
            self._too_much.add(batch)
        return first + second, refused
