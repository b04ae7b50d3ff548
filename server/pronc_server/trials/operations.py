"""What an operator can ask about a trial, by any way in. The caller has checked the token."""

import math
from collections.abc import Iterator

from pronc_api.v1.trials_pb2 import GetSavingsResponse, StartTrialResponse
from pronc_control.savings import pacing
from pronc_control.savings.account import Settlement
from pronc_control.savings.estimate import MIN_ROUNDS
from pronc_control.settings import InvalidInputError
from pronc_control.trial import Schedule
from pronc_server.fleet.fleet import Fleet
from pronc_server.loop import aside
from pronc_server.sessions.session import Session
from pronc_server.trials import wire, words
from pronc_server.trials.books import Books


async def start(fleet: Fleet, name: str, request: pacing.Request, by: str) -> StartTrialResponse:
    schedule = await _schedule(fleet, name, request)
    described = wire.schedule_to_wire(schedule)

    def change(session: Session) -> None:
        session.controller.trial.start(schedule)
        session.note_change("trial", f"a trial started, with {words.turns(described)}", by)

    return StartTrialResponse(
        cautions=_cautions(await fleet.change(name, change)),
        schedule=described,
        wait=MIN_ROUNDS * schedule.round_turns * schedule.block,
    )


async def stop(fleet: Fleet, name: str, by: str) -> None:
    def change(session: Session) -> None:
        session.controller.trial.stop()
        session.note_change("trial", "the trial was stopped", by)

    await fleet.change(name, change)


async def savings(
    fleet: Fleet, name: str, since: float = -math.inf, until: float = math.inf
) -> GetSavingsResponse:
    """Read the history alone, which leaves the session with the replica that runs it."""
    if not since < until:
        raise InvalidInputError("until: must be later than since")
    listing = await fleet.listing(name)
    config, standing = await fleet.stored_config(listing), fleet.status(listing).trial
    books = Books(fleet.store, listing.lease.key, config)
    account = await books.account(standing, since, until) if standing else Settlement([])
    return wire.account_to_wire(name, config, account)


async def _schedule(fleet: Fleet, name: str, request: pacing.Request) -> Schedule:
    listing, session = await fleet.listing(name), await fleet.view(name)
    config, now = session.config, fleet.status(listing).plant_time
    books = Books(fleet.store, listing.lease.key, config)
    pace = config.period or await books.pace(session.next_step)
    habits = pacing.Habits(pace, await aside.run(session, session.step_response))
    choices = {pacing.schedule(config, request, habits._replace(cycle=c)) for c in pacing.CYCLES}
    # A week of a fast plant's steps is long to read, and would change nothing.
    if len(choices) > 1 and now is not None:
        habits = habits._replace(cycle=pacing.cycle(await books.hourly(now), len(config.outputs)))
    return pacing.schedule(config, request, habits)


def _cautions(session: Session) -> Iterator[str]:
    if (mode := session.controller.mode) not in ("learning", "frozen"):
        yield f"The mode is {mode}. No turn counts until it is learning or frozen."
    if session.config.baseline.kind == "constant":
        yield "The baseline is constant: in its turns every input rests at its nominal value."
