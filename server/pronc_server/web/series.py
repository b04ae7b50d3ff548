"""What Prometheus is told of the sessions. docs/monitoring.md lists it."""

from collections import Counter
from collections.abc import Iterator

from pronc_server.sessions.status import Status
from pronc_server.sessions.trouble import KINDS, TroubleStanding

FAMILIES = {
    "pronc_store_up": "Whether the store answered this scrape.",
    "pronc_certificate_expiry_timestamp_seconds": "When the server's TLS certificate expires.",
    "pronc_sessions": "Sessions in the store.",
    "pronc_sessions_in_trouble": "Sessions in each kind of trouble, those past the cap included.",
    "pronc_sessions_omitted": "Sessions past the cap, which have no series of their own.",
    "pronc_session_info": "A session's learner, mode, phase and source of its last action.",
    "pronc_session_driver": "Who really drives the plant.",
    "pronc_session_trouble": "Present while a session is in this kind of trouble.",
    "pronc_session_condition": "Present while a signal, or the session, has this condition.",
    "pronc_session_steps_total": "Steps that a session has taken.",
    "pronc_session_ranged_steps_total": "Steps with a reading that had an operating range.",
    "pronc_session_out_of_range_steps_total": "Those with a reading outside its range.",
    "pronc_session_solve_failures_total": "Plans of a session that could not be solved.",
    "pronc_session_last_seen_timestamp_seconds": "When a session's last step arrived.",
    "pronc_authority_ratio": "The learner's share of the action.",
    "pronc_cost": "Mean cost of a step, over about the last hundred.",
    "pronc_regret": "Cumulative cost minus the comparator's.",
    "pronc_saving_ratio": "The saving measured by trial, as a share of the baseline's cost.",
    "pronc_saving_bound_ratio": "The ends of that share's 90% interval.",
    "pronc_step_saving": "The saving measured by trial, for each step, in the cost's unit.",
    "pronc_step_saving_bound": "The ends of that saving's 90% interval.",
}

Labels = dict[str, str]
Line = tuple[str, Labels, float]


def fleet_lines(standings: list[TroubleStanding], cap: int) -> Iterator[Line]:
    yield "pronc_sessions", {}, len(standings)
    yield "pronc_sessions_omitted", {}, max(len(standings) - cap, 0)
    counts = Counter(kind for standing in standings for kind in _kinds(standing))
    for kind in KINDS:
        yield "pronc_sessions_in_trouble", {"kind": kind}, counts[kind]


def session_lines(standing: TroubleStanding) -> Iterator[Line]:
    status, session = standing.status, {"session": standing.status.name}
    for kind in _kinds(standing):
        yield "pronc_session_trouble", session | {"kind": kind}, 1
    if status.damage:  # nothing else is known of it, and a zero would reset its counters
        return
    facts = {"controller": status.controller, "mode": status.mode, "phase": status.phase}
    yield "pronc_session_info", session | facts | {"source": status.source or ""}, 1
    yield "pronc_authority_ratio", session, status.authority
    if status.last_seen is not None:
        yield "pronc_session_last_seen_timestamp_seconds", session, status.last_seen
    if status.attached:
        for kind, signal, *_ in status.conditions:
            yield "pronc_session_condition", session | {"kind": kind, "signal": signal}, 1
        if status.driver:
            yield "pronc_session_driver", session | {"driver": status.driver}, 1
    yield from _counters(status, session)
    yield from _costs(status, session)
    yield from _savings(status, session)


def recent_cost(status: Status) -> float | None:
    """What a dead meter last read is not recent."""
    dead = any(condition.kind == "dead_meter" for condition in status.conditions)
    return None if dead else status.recent_cost


def _kinds(standing: TroubleStanding) -> list[str]:
    """Several signals may have the same trouble, and Prometheus refuses a series given twice."""
    return list(dict.fromkeys(trouble.kind for trouble in standing.troubles))


def _counters(status: Status, session: Labels) -> Iterator[Line]:
    yield "pronc_session_steps_total", session, status.steps
    yield "pronc_session_solve_failures_total", session, status.solve_failures
    if status.out_of_range is not None:
        outside = round(status.out_of_range * status.ranged_steps)
        yield "pronc_session_ranged_steps_total", session, status.ranged_steps
        yield "pronc_session_out_of_range_steps_total", session, outside


def _costs(status: Status, session: Labels) -> Iterator[Line]:
    if (cost := recent_cost(status)) is not None:
        yield "pronc_cost", session, cost
    for comparator, value in status.regrets.items():
        yield "pronc_regret", session | {"comparator": comparator, "basis": "measured"}, value


def _savings(status: Status, session: Labels) -> Iterator[Line]:
    if status.trial is None:
        return
    result, measured = status.trial.result, session | {"basis": "measured", "method": "trial"}
    priced = measured | {"unit": status.cost_unit}
    for name, bound, labels, interval in (
        ("pronc_saving_ratio", "pronc_saving_bound_ratio", measured, result.share),
        ("pronc_step_saving", "pronc_step_saving_bound", priced, result.per_step),
    ):
        if interval:
            yield name, labels, interval.value
            yield bound, labels | {"end": "low"}, interval.low
            yield bound, labels | {"end": "high"}, interval.high
