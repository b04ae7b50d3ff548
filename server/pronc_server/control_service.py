"""The stream on which plants step. `control.proto` is its specification."""

import math
import time
import uuid
from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc import StatusCode

from pronc_api import convert
from pronc_api.limits import MAX_STEPS_PER_MESSAGE
from pronc_api.v1 import control_pb2 as wire
from pronc_control.config import check_name
from pronc_control.settings import InvalidInputError
from pronc_control.steps import MAX_HISTORY, Decision
from pronc_server import metrics
from pronc_server.access import Access, Grant
from pronc_server.calls import Context, abort, token_of
from pronc_server.fleet import Fleet
from pronc_server.refusal import BehindError, RefusedError, as_refusal
from pronc_server.session import Session
from pronc_server.turns import TURN_SECONDS, in_turns, next_turn


class ControlService:
    def __init__(self, fleet: Fleet, access: Access) -> None:
        self._fleet = fleet
        self._access = access
        self.draining = False

    async def Control(self, _requests: AsyncIterator[Any], context: Context) -> None:
        token, stream = token_of(context), uuid.uuid4().hex
        try:
            self._access.authenticate(token)
            while (request := await context.read()) is not grpc.aio.EOF:
                if self.draining:
                    raise RefusedError(StatusCode.UNAVAILABLE, "the server is shutting down")
                grant = self._access.authenticate(token)  # it may have been revoked since
                await context.write(await self._answer(request, request.writer or stream, grant))
        except RefusedError as error:
            await abort(context, error)

    async def _answer(
        self, request: wire.ControlRequest, writer: str, grant: Grant
    ) -> wire.ControlResponse:
        response = wire.ControlResponse()
        try:
            match request.WhichOneof("request"):
                case "steps":
                    await self._steps(request.steps, writer, grant, response.outcomes)
                case "open":
                    grant.require("control", request.open.session)
                    await self._open(request.open, check_name(writer, "writer"), response.opened)
                case "change_mode":
                    grant.require("control", request.change_mode.session)
                    await self._change_mode(request.change_mode, writer)
                    response.done.SetInParent()
                case "leave":
                    grant.require("control", request.leave.session)
                    await self._leave(request.leave.session, writer)
                    response.done.SetInParent()
                case _:
                    raise InvalidInputError("request: set one of open, steps, change_mode, leave")
        except Exception as error:
            _refuse(response.error, error)
        return response

    async def _steps(
        self, request: wire.Steps, writer: str, grant: Grant, reply: wire.Outcomes
    ) -> None:
        started, now, fleet = time.monotonic(), time.time(), self._fleet
        steps = request.steps[:]  # a protobuf list is slow to iterate
        _check_count("steps", len(steps), MAX_STEPS_PER_MESSAGE)
        reply.SetInParent()
        sessions, outcomes, turn_ends = [], [], started + TURN_SECONDS
        # A session is looked up once. Or a step could succeed after the one before it had failed,
        # and it would be too late to report that one again.
        copies: dict[str, Session | RefusedError] = {}
        for step in steps:  # not `in_turns`: starting its generator would cost a lone step dearly
            if time.monotonic() > turn_ends:
                turn_ends = await next_turn()
            outcome, name = reply.outcomes.add(), step.session
            try:
                grant.require("control", name)
                session = copies[name] = copies.get(name) or await self._copy_of(name, writer)
                if isinstance(session, RefusedError):
                    raise session
                _require_writer(session, writer)
                # Even a refusal waits for the commit: it may come from an outdated copy.
                sessions.append(session)
                outcomes.append(outcome)
                session.touched = started
                _write_action(outcome.action, session, *self._step(session, step, now))
            except Exception as error:
                _refuse(outcome.error, error)
                if isinstance(error, BehindError):
                    outcome.next_step = error.next_step
        await fleet.committer.commit(sessions)
        latency = time.monotonic() - started
        for session, outcome in zip(sessions, outcomes, strict=True):
            if session.fault:
                _refuse(outcome.error, session.fault)
            elif outcome.HasField("action"):
                fleet.idle_work.add(session)
                metrics.STEP_DURATION.observe(latency)
                session.latency = 0.9 * (session.latency or latency) + 0.1 * latency

    async def _copy_of(self, name: str, writer: str) -> Session | RefusedError:
        session = self._fleet.resident.get(name)
        if session is None or session.writer != writer:
            try:
                session = await self._fleet.load(name)
            except Exception as error:
                return as_refusal(error)
        return session

    def _step(self, session: Session, step: wire.Step, now: float) -> tuple[int, Decision]:
        if session.fault:
            raise session.fault
        try:
            return session.step(step, now)
        except (RefusedError, InvalidInputError):
            raise
        except Exception as error:  # the step may be half taken
            self._fleet.discard(session, refusal := as_refusal(error))
            raise refusal from None

    async def _open(self, request: wire.Open, writer: str, reply: wire.Opened) -> None:
        _check_count("history", len(request.history), MAX_HISTORY)
        config = convert.config_from_wire(request.config)
        log = []
        async for index, step in in_turns(enumerate(request.history)):
            log.append(convert.reading_from_wire(step, math.nan))
            try:
                log[-1].check(config)
            except InvalidInputError as error:
                raise InvalidInputError(f"history[{index}].{error}") from None
        session, reply.created = await self._fleet.open(request.session, config, writer, log)
        reply.next_step = session.next_step
        reply.mode = convert.MODE_CODES[session.controller.mode]
        reply.setpoint.extend(session.controller.setpoint)
        if session.last:
            _write_action(reply.last_action, session, session.next_step - 1, session.last)

    async def _change_mode(self, request: wire.ChangeMode, writer: str) -> None:
        mode = convert.mode_from_wire(request.mode)

        def change(session: Session) -> None:
            _require_writer(session, writer)
            session.set_mode(mode, request.u[:])

        await self._fleet.change(request.session, change)

    async def _leave(self, name: str, writer: str) -> None:
        def change(session: Session) -> None:
            _require_writer(session, writer)
            session.leave()

        await self._fleet.change(name, change)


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
    action.mode = convert.MODE_CODES[session.controller.mode]
    action.epoch = session.lease.epoch
    action.turn = decision.turn
    if decision.proposal:
        action.proposal.extend(decision.proposal)


def _refuse(reply: wire.Error, error: Exception) -> None:
    refusal = as_refusal(error)
    metrics.ERRORS[refusal.code].inc()
    reply.code, reply.message = refusal.code.value[0], refusal.message
