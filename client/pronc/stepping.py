"""Gets one step of each of several sessions answered, by the server or else by the fallback."""

import asyncio
from collections.abc import Mapping

from pronc import errors
from pronc.link import POLL_SECONDS, Link, fits, pauses
from pronc.values import Action
from pronc.writer import BRIEF_SECONDS, Writer
from pronc_api.v1.control_pb2 import ControlRequest, Step

Results = dict[Writer, Action | errors.Error]

STOPPED_SECONDS = 1.0
"""The most that a step in `off` waits: its action needs no server."""


async def step_together(link: Link, readings: Mapping[Writer, Step]) -> Results:
    """Wait no longer than the least patient of the sessions allows."""
    results: Results = {}
    for writer, reading in readings.items():
        try:
            writer.begin(reading)
        except errors.Error as error:
            results[writer] = error
    writers = [writer for writer in readings if writer not in results]
    patience = min((writer.patience for writer in writers), default=0.0)
    if all(writer.modes.mode == "off" for writer in writers):
        patience = min(patience, STOPPED_SECONDS)
    deadline = asyncio.timeout(patience)

    def hurry() -> None:
        if not deadline.expired() and all(w.can_act_alone for w in writers if w not in results):
            soon = asyncio.get_running_loop().time() + BRIEF_SECONDS
            deadline.reschedule(min(deadline.when() or soon, soon))

    for writer in writers:
        writer.hurry = hurry
    try:
        async with deadline:
            await _ask(link, writers, results)
    except TimeoutError:
        pass
    finally:
        for writer in writers:
            writer.hurry = None
    return {writer: results.get(writer) or writer.give_up(patience) for writer in readings}


async def _ask(link: Link, waiting: list[Writer], results: Results) -> None:
    clock = asyncio.get_running_loop().time
    started = clock()
    for pause in pauses(POLL_SECONDS):
        if ready := [w for w in waiting if w.courier.clear and w.courier.error is None]:
            await _send(link, ready, results)
        for writer in waiting:
            if error := writer.ended or writer.courier.error:
                results.setdefault(writer, error)
        waiting = [w for w in waiting if w not in results and not w.is_hopeless(clock() - started)]
        if not waiting:
            return
        await asyncio.sleep(pause)


async def _send(link: Link, writers: list[Writer], results: Results) -> None:
    request = ControlRequest()
    request.steps.steps.extend([writer.send() for writer in writers])
    if len(writers) > 1 and not fits(request):  # forecasts can fill a message
        half = len(writers) // 2
        await _send(link, writers[:half], results)
        await _send(link, writers[half:], results)
        return
    asyncio.get_running_loop().call_soon(_catch_up, writers)  # once the request is on its way
    answers: list[Action | errors.Error | None]
    try:
        outcomes = (await link.call(request)).outcomes.outcomes
    except errors.Error as error:
        answers = [writer.refused(error) for writer in writers]
    else:
        answers = [w.receive(outcome) for w, outcome in zip(writers, outcomes, strict=True)]
    for writer, answer in zip(writers, answers, strict=True):
        if answer is not None:
            results[writer] = answer


def _catch_up(writers: list[Writer]) -> None:
    for writer in writers:
        writer.local.catch_up()
