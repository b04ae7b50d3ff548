"""How a session stands, as the page shows it. The words for a saving are the report's."""

from pronc_control.clock import DAY
from pronc_control.trial import Interval
from pronc_server.sessions.status import Status
from pronc_server.sessions.trouble import TroubleStanding
from pronc_server.trials import wire, words
from pronc_server.web.series import recent_cost
from pronc_server.web.traces import Json


def describe(standing: TroubleStanding) -> Json:
    status, unit = standing.status, standing.status.cost_unit
    return status._asdict() | {
        "troubles": [trouble._asdict() for trouble in standing.troubles],
        "recent_cost": recent_cost(status),
        "regret_unit": f"{unit} \N{MULTIPLICATION SIGN} steps" if words.is_rate(unit) else unit,
        "trial": _trial(status),
    }


def _trial(status: Status) -> Json | None:
    trial = status.trial
    if trial is None or (message := wire.standing_to_wire(trial)) is None:
        return None
    saving = trial.result.per_step
    outcome = _outcome(trial.result.share or saving)
    return {
        "running": trial.running,
        "turn": trial.turn,
        "turn_ends": trial.turn_ends,
        "turns": words.turns(message.schedule),
        "wait": None if trial.wait is None else words.span(trial.wait),
        "measured": saving is not None,
        "verdict": words.verdict(message),
        "outcome": outcome,
        "amount": _amount(saving, status) if saving and outcome and _outcome(saving) else "",
    }


def _outcome(saving: Interval | None) -> str:
    """An interval that holds zero is neither."""
    if saving is None or saving.low <= 0 <= saving.high:
        return ""
    return "saving" if saving.low > 0 else "loss"


def _amount(saving: Interval, status: Status) -> str:
    """Give a saving or a loss that is clear in the cost's own unit."""

    def priced(value: float) -> str:
        return f"{words.number(abs(value))} {status.cost_unit}".rstrip()

    low, high = sorted(map(abs, (saving.low, saving.high)))
    way = f"{'less' if saving.low > 0 else 'more'} ({words.number(low)} to {words.number(high)})"
    if words.is_rate(status.cost_unit):
        return f"{priced(saving.value)} {way}"
    text = f"{priced(saving.value)} a step {way}"
    if status.period is None:
        return text
    return f"{text}, which adds up to {priced(saving.value * DAY / status.period)} a day"
