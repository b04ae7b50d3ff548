"""Answers a plant's requests. `control.proto` is their specification."""

import asyncio
import math
import time
from functools import partial

from grpc import StatusCode

from pronc_api import convert
from pronc_api.limits import MAX_STEPS_PER_MESSAGE
from pronc_api.v1 import control_pb2 as wire
from pronc_api.v1.config_pb2 import MODE_OFF
from pronc_control.config import check_name
from pronc_control.modes import Modes
from pronc_control.settings import InvalidInputError
from pronc_control.steps import MAX_HISTORY, Decision
from pronc_server import metrics
from pronc_server.access.grants import Grant
from pronc_server.fleet.fleet import Change, Fleet
from pronc_server.loop import aside
from pronc_server.loop.slices import SLICE_SECONDS, in_slices, next_slice
from pronc_server.refusal import BehindError, RefusedError, as_refusal
from pronc_server.sessions.session import Session

CLOCK_TOLERANCE = 86_400
"""Seconds by which a request may seem to come from the future, as after a clock is set back."""
LATENCY_STEPS = 10
"""A session's latency is a running mean over about this many."""


async def answer(
    fleet: Fleet, request: wire.ControlRequest, writer: str, grant: Grant
) -> wire.ControlResponse:
    """Carry out a request whose sessions are all this fleet's."""
    response = wire.ControlResponse()
    try:
        match request.WhichOneof("request"):
            case "steps":
                await _steps(fleet, request.steps, writer, grant, response.outcomes)
            case "open":
                grant.require("control", request.open.session)
                check_name(writer, "writer")
                await _open(fleet, request.open, writer, grant, response.opened)
            case "change_mode":
                change: Change = partial(_change_mode, request.change_mode, grant)
                await _change(fleet, request.change_mode.session, writer, grant, change, response)
            case "confirm":
                change = partial(_confirm, request.confirm)
                await _change(fleet, request.confirm.session, writer, grant, change, response)
            case "leave":
                await _change(fleet, request.leave.session, writer, grant, Session.leave, response)
            case _:
                kinds = "open, steps, change_mode, confirm, leave"
                raise InvalidInputError(f"request: set one of {kinds}")
    except Exception as error:
        refuse(response.error, error)
    return response


async def _steps(
    fleet: Fleet, request: wire.Steps, writer: str, grant: Grant, reply: wire.Outcomes
) -> None:
    started, now = time.monotonic(), time.time()
    steps = request.steps[:]  # a protobuf list is slow to iterate
    _check_count("steps", len(steps), MAX_STEPS_PER_MESSAGE)
    reply.SetInParent()
    sessions, outcomes, slice_ends = [], [], started + SLICE_SECONDS
    # A session is looked up once. Otherwise a step could succeed after the one before it had
    # failed, and it would be too late to report that one again.
    copies: dict[str, Session | RefusedError] = {}
    for step in steps:  # not `in_slices`: starting its generator would cost a lone step dearly
        if time.monotonic() > slice_ends:
            slice_ends = await next_slice()
        outcome, name = reply.outcomes.add(), step.session
        try:
            grant.require("control", name)
            session = copies[name] = copies.get(name) or await _copy_of(fleet, name, writer)
            if isinstance(session, RefusedError):
                raise session
            if session.heavy:
                await aside.free(session)
            _require_writer(session, writer)
            # Even a refusal waits for the commit: it may come from an outdated copy.
            sessions.append(session)
            outcomes.append(outcome)
            session.touched = started
            if session.heavy:
                await asyncio.shield(
                    aside.start(session, partial(_step, session, step, outcome, now))
                )
            else:
                _step(session, step, outcome, now)
        except Exception as error:
            refuse(outcome.error, error)
            if isinstance(error, BehindError):
                outcome.next_step = error.next_step
    await fleet.committer.commit(sessions)
    latency, answered = time.monotonic() - started, 0
    for session, outcome in zip(sessions, outcomes, strict=True):
        if session.fault:
            refuse(outcome.error, session.fault)
        elif outcome.HasField("action"):
            fleet.idle_work.add(session)
            answered += 1
            usual = session.latency or latency
            session.latency = usual + (latency - usual) / LATENCY_STEPS
    metrics.time_steps(answered, latency)


async def _copy_of(fleet: Fleet, name: str, writer: str) -> Session | RefusedError:
    session = fleet.resident.get(name)
    if session is None or session.fault or session.writer != writer:
        try:
            session = await fleet.load(name)
        except Exception as error:
            return as_refusal(error)
    return session


def _step(session: Session, step: wire.Step, outcome: wire.Outcome, now: float) -> None:
    if session.fault:
        raise session.fault
    try:
        number, decision = session.step(step, now)
    except (RefusedError, InvalidInputError):
        raise
    except Exception as error:  # the step may be half taken
        session.fault = as_refusal(error)
        raise session.fault from None
    _write_action(outcome.action, session, number, decision)


async def _open(
    fleet: Fleet, request: wire.Open, writer: str, grant: Grant, reply: wire.Opened
) -> None:
    _check_count("history", len(request.history), MAX_HISTORY)
    config = convert.config_from_wire(request.config)
    log = []
    async for index, step in in_slices(enumerate(request.history)):
        try:
            log.append(convert.reading_from_wire(step, math.nan))
            log[-1].check(config)
        except InvalidInputError as error:
            raise InvalidInputError(f"history[{index}].{error}") from None

    def attach(session: Session) -> None:
        session.attach(writer, config, grant.by("file"))
        changed = session.modes.refile(config.mode)
        if changed and request.config.mode and not request.keep_mode:
            session.set_mode(config.mode, [], grant.by("file"), origin="file")

    session, reply.created = await fleet.open(request.session, config, attach, log)
    convert.write_targets(reply, session.controller)
    reply.next_step, reply.identity = session.next_step, session.identity
    reply.mode = convert.MODE_CODES[session.modes.mode]
    _write_mode(reply.in_force, session.modes)
    if session.last:
        _write_action(reply.last_action, session, session.next_step - 1, session.last)
    if session.watch.time is not None:
        reply.last_time = session.watch.time


async def _change(
    fleet: Fleet, name: str, writer: str, grant: Grant, change: Change, reply: wire.ControlResponse
) -> None:
    """Make a change that only the session's writer may ask for."""
    grant.require("control", name)

    def as_writer(session: Session) -> None:
        _require_writer(session, writer)
        change(session)

    session = await fleet.change(name, as_writer)
    _write_mode(reply.done.in_force, session.modes)


def _change_mode(request: wire.ChangeMode, grant: Grant, session: Session) -> None:
    made = request.made if request.HasField("made") else None
    if made is not None and not 0 <= made < session.modes.clock(time.time()) + CLOCK_TOLERANCE:
        if request.mode != MODE_OFF:
            raise InvalidInputError(f"made: {made} is no time that the server's clock has shown")
        made = None  # a stop is never refused over a clock
    mode = convert.mode_from_wire(request.mode)
    known = request.known if request.HasField("known") else None
    was_alone = session.last is not None and session.last.source == "fallback"
    if known is None and was_alone and mode in ("manual", "shadow"):
        known = session.watch.taken  # it may date from the outage that has just been reported
    session.set_mode(
        mode,
        request.u[:],
        grant.by("file" if request.from_file else "plant"),
        origin="plant",
        made=made,
        known=known,
    )


def _confirm(request: wire.Confirm, session: Session) -> None:
    if request.HasField("taken"):
        session.confirm(request.taken)


def _require_writer(session: Session, writer: str) -> None:
    if session.writer != writer:
        cause = "another client has opened it" if session.writer else "it is not open"
        message = f"this client is not the writer of session {session.name!r}: {cause}"
        raise RefusedError(StatusCode.ABORTED, message)


def _check_count(field: str, count: int, most: int) -> None:
    if count > most:
        message = f"{field}: a message may carry {most}, not {count}"
        raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, message)


def _write_action(action: wire.Action, session: Session, step: int, decision: Decision) -> None:
    action.step = step
    action.u.extend(decision.u)
    action.source = convert.SOURCE_CODES[decision.source]
    action.reason = decision.reason
    action.mode = convert.MODE_CODES[session.modes.mode]
    action.epoch = session.lease.epoch
    action.turn = decision.turn
    if decision.proposal:
        action.proposal.extend(decision.proposal)
    if not session.mode_taken:
        _write_mode(action.in_force, session.modes)


def _write_mode(message: wire.ModeInForce, modes: Modes) -> None:
    message.mode = convert.MODE_CODES[modes.mode]
    message.revision, message.made = modes.revision, modes.made
    message.u.extend(modes.manual or ())


def refuse(reply: wire.Error, error: Exception) -> None:
    refusal = as_refusal(error)
    metrics.ERRORS[refusal.code].inc()
    reply.code, reply.message = refusal.code.value[0], refusal.message
