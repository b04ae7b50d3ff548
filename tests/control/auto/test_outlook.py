"""What is expected of the coming steps, with forecasts, without them, and with wrong ones."""

import numpy as np

from pronc_control.auto.model.outlook import Outlook
from pronc_control.forecast import Forecast
from pronc_control.learner import Sample

DAY = 24


def tariff(steps):
    return np.where(np.asarray(steps) % DAY >= 16, 0.4, 0.1)


def office(steps):
    steps = np.asarray(steps)
    return np.where((steps // DAY % 7 < 5) & (steps % DAY >= 8), 20.0, -np.inf)


def watched(steps, price=tariff, forecast=lambda t: Forecast()):
    """Return what is coming after so many hours of a price, and of a range for working days."""
    outlook = Outlook(context=1, outputs=1, period=3600.0)
    for t in range(steps):
        context, none = np.array([price(t)], float), np.array([np.nan])
        ranges = {"keep_low": office([t]), "keep_high": np.array([np.inf])}
        sample = Sample(none, none, context, none, 0, **ranges, forecast=forecast(t), time=3600 * t)
        outlook.advance(context, sample)
    return outlook.coming


def ahead(steps):
    return np.arange(steps, steps + DAY)


def test_a_signal_with_no_forecast_follows_its_daily_pattern():
    coming = watched(4 * DAY + 3)
    np.testing.assert_allclose(coming.context[1 : 1 + DAY, 0], tariff(ahead(4 * DAY + 3)))


def test_a_range_for_working_days_is_expected_on_monday_and_not_on_saturday():
    for day, expected in ((28, 20.0), (26, -np.inf)):
        coming = watched(day * DAY + 2)
        assert coming.low[12, 0] == expected


def test_a_signal_that_does_not_recur_is_expected_to_stay():
    walk = np.random.default_rng(0).normal(size=20 * DAY).cumsum()
    coming = watched(len(walk), price=walk.__getitem__)
    assert np.all(coming.context[:, 0] == walk[-1])


def test_a_forecast_is_used_and_the_pattern_fills_what_it_leaves_out():
    steps = 4 * DAY + 3
    last = Forecast(context=np.array([[0.9], [np.nan], [0.8]]))
    coming = watched(steps, forecast=lambda t: last if t == steps - 1 else Forecast())
    np.testing.assert_allclose(coming.context[1:5, 0], [0.9, 0.1, 0.8, 0.1])


def test_a_forecast_that_keeps_being_wrong_gives_way_to_the_pattern():
    steps = 6 * DAY + 3
    coming = watched(
        steps, forecast=lambda t: Forecast(context=0.5 - tariff(ahead(t + 1))[:, None])
    )
    np.testing.assert_allclose(coming.context[1 : 1 + DAY, 0], tariff(ahead(steps)))
