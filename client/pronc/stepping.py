"""Gets one step of each of several sessions answered, by the server or else by the fallback."""

import asyncio
from collections.abc import Mapping

from pronc import errors
from pronc.link import Link, pauses
from pronc.values import Action
from pronc.writer import Writer
from pronc_api.v1.control_pb2 import ControlRequest, Step

Results = dict[Writer, Action | errors.Error]


async def step_together(link: Link, readings: Mapping[Writer, Step]) -> Results:
    """Wait no longer than the least patient of the sessions allows."""
    results: Results = {}
    for writer, reading in readings.items():
        try:
            writer.check_ready()
        except errors.Error as error:
            results[writer] = error
        else:
            writer.begin(reading)
            writer.busy = True
    writers = [writer for writer in readings if writer not in results]
    try:
        async with asyncio.timeout(min((writer.patience for writer in writers), default=None)):
            await _ask(link, writers, results)
    except TimeoutError:
        pass
    finally:
        for writer in writers:
            writer.busy = False
    return {writer: results.get(writer) or writer.give_up() for writer in readings}


async def _ask(link: Link, waiting: list[Writer], results: Results) -> None:
    clock = asyncio.get_running_loop().time
    started = clock()
    for pause in pauses():
        if ready := [w for w in waiting if w.backlog.clear and w.backlog.error is None]:
            await _send(link, ready, results)
        for writer in waiting:
            if writer.backlog.error:
                results[writer] = writer.backlog.error
        waiting = [w for w in waiting if w not in results and not w.is_hopeless(clock() - started)]
        if not waiting:
            return
        await asyncio.sleep(min(pause, 0.02))


async def _send(link: Link, writers: list[Writer], results: Results) -> None:
    request = ControlRequest()
    request.steps.steps.extend([writer.step for writer in writers])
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
