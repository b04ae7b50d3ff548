import re
import subprocess

import pandas as pd
import pytest

from benchmarks.papers.publish import fill
from benchmarks.rig import PRONC
from pronc_control.settings import InvalidInputError
from pronc_simulators.experiments import claims, findings
from pronc_simulators.experiments.plan import EXPERIMENTS, FULL, QUICK
from pronc_simulators.experiments.report import write_report
from pronc_simulators.experiments.runs import COLUMNS, Campaign
from pronc_simulators.experiments.trial import Contender, Scenario, Trial, run_trial


def rows(experiment, costs):
    """Make runs from {(panel, step, seed): {contender: cumulative cost}}."""
    table = [
        ("full", experiment, panel, contender, seed, step, cost, 1.0, 0.0)
        for (panel, step, seed), contenders in costs.items()
        for contender, cost in contenders.items()
    ]
    return pd.DataFrame(table, columns=COLUMNS)


def test_the_quick_version_runs_every_experiment_into_a_report_that_needs_no_network(tmp_path):
    command = [*PRONC, "experiments", "--quick", "--jobs", "2", "--out", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "100%" in result.stderr
    summary = pd.read_csv(tmp_path / "summary.csv")
    planned = {
        (name, entry.panel, entry.contender)
        for name, experiment in EXPERIMENTS.items()
        for entry in experiment.entries(QUICK)
    }
    assert set(summary[["experiment", "panel", "contender"]].itertuples(False, None)) == planned
    assert (summary.mean_cost > 0).all()
    page = (tmp_path / "report.html").read_text()
    assert page.count("<h2>") == len(EXPERIMENTS) + 1
    assert all(claim.text in page for claim in claims.CLAIMS)
    assert not re.search(r"<(script|link)[^>]* (src|href)=", page)


def test_running_some_contenders_again_keeps_the_other_rows(tmp_path):
    def run(only):
        campaign = Campaign(["time"], QUICK, tmp_path, only)
        kinds = {trial.contender.kind for trial in campaign.run(jobs=1)}
        return kinds, campaign.save()

    assert run("^bgd$")[0] == {"baseline", "bgd"}
    kinds, runs = run("^select$")
    assert kinds == {"select"}
    assert set(runs.contender) == {"baseline", "bgd", "select"}
    assert write_report(runs, tmp_path).exists()
    with pytest.raises(InvalidInputError, match="not from a full run"):
        Campaign(["time"], FULL, tmp_path)


def test_a_resumed_campaign_makes_only_the_runs_that_are_missing(tmp_path):
    first = Campaign(["time"], QUICK, tmp_path, "^bgd$")
    list(first.run(jobs=1))
    first.save()
    everything = Campaign(["time"], QUICK, tmp_path).trials
    rest = Campaign(["time"], QUICK, tmp_path, resume=True).trials
    assert set(rest) == set(everything) - set(first.trials)


def test_publishing_replaces_the_marked_tables_and_leaves_the_prose():
    page = "Before.\n\n<!-- costs -->\n| old |\n| row |\n\nAfter.\n\n<!-- regret -->\n| kept |\n"
    assert fill(page, {"costs": "| new |"}) == page.replace("| old |\n| row |", "| new |")
    with pytest.raises(ValueError, match="tuning"):
        fill(page, {"tuning": "| new |"})


@pytest.mark.parametrize(
    ("names", "only", "cause"),
    [(["fig9"], "", "name: 'fig9'"), (["time"], "(", "only: "), (["time"], "zzz", "no contender")],
)
def test_a_bad_request_is_refused_before_anything_runs(tmp_path, names, only, cause):
    with pytest.raises(InvalidInputError, match=cause):
        Campaign(names, QUICK, tmp_path, only)


def test_the_true_gradient_comes_close_to_the_best_fixed_policy():
    def cost(contender):
        return run_trial(Trial(Scenario("lds", 3000), 1, contender)).cumulative_costs[-1]

    skyline = cost(Contender("combine", "practical", knows_plant=True, knows_gradient=True))
    idle, best = cost(Contender("baseline")), cost(Contender("best_fixed"))
    assert (idle - skyline) / (idle - best) > 0.6


def test_a_slope_is_the_exponent_of_the_regret():
    runs = rows(
        "regret",
        {
            (str(t), t, 0): {
                "baseline": 9 * t,
                "best_fixed": t + t**0.7 - t**0.5,
                "best_per_stage": t,
                "combine": t + t**0.7,
            }
            for t in (10**3, 10**4, 10**5)
        },
    )
    slopes = findings.slopes(runs).iloc[0]
    assert (slopes["static slope"], slopes["dynamic slope"]) == pytest.approx((0.5, 0.7))


@pytest.mark.parametrize(
    ("combine", "verdict"),
    [((5, 6, 5), "held"), ((11, 12, 11), "reversed"), ((2, 9, 11), "not shown")],
)
def test_a_claim_holds_only_if_the_seeds_agree(combine, verdict):
    costs = {
        ("abrupt", 100, seed): {"baseline": 10, "bgd": 8, "combine": cost}
        for seed, cost in enumerate(combine)
    }
    assert claims.verdicts(rows("costs", costs)).verdict.tolist() == [verdict]
