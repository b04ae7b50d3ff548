import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.papers.publish import fill
from benchmarks.rig import PRONC
from pronc_control.papers.build import build_tuning
from pronc_control.settings import InvalidInputError
from pronc_simulators import local
from pronc_simulators.experiments import claims, findings, scalar
from pronc_simulators.experiments.ablations import EqualPerturbation, SmallConstants, SmallestStep
from pronc_simulators.experiments.case import Case, Contender, Scenario, run_case, run_cases
from pronc_simulators.experiments.estimates import mean_of_means
from pronc_simulators.experiments.plan import EXPERIMENTS, FULL, PRONC_KINDS, QUICK
from pronc_simulators.experiments.report import write_report
from pronc_simulators.experiments.runs import COLUMNS, Campaign
from pronc_simulators.lds import LDS
from pronc_simulators.plant import replay


def rows(experiment, costs):
    """Make runs from {(panel, step, seed, repeat): {contender: cumulative cost}}."""
    table = [
        ("full", experiment, panel, contender, seed, repeat, step, cost, 1.0, 0.0)
        for (panel, step, seed, repeat), contenders in costs.items()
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
    assert page.count("<h2>") == len(EXPERIMENTS) + 2
    assert all(claim.text in page for claim in claims.CLAIMS + claims.POSTER_TESTS)
    assert not re.search(r"<(script|link)[^>]* (src|href)=", page)


def test_running_some_contenders_again_keeps_the_other_rows(tmp_path):
    def run(only):
        campaign = Campaign(["time"], QUICK, tmp_path, only)
        kinds = {case.contender.kind for case in campaign.run(jobs=1)}
        return kinds, campaign.save()

    assert run("^bgd$")[0] == {"baseline", "bgd"}
    kinds, runs = run("^select$")
    assert kinds == {"select"}
    assert set(runs.contender) == {"baseline", "bgd", "select"}
    assert write_report(runs, tmp_path).exists()
    with pytest.raises(InvalidInputError, match="not from a full run"):
        Campaign(["time"], FULL, tmp_path)


def test_a_save_that_is_interrupted_leaves_the_earlier_runs(tmp_path, monkeypatch):
    def interrupted(table, path, **options):
        path.write_text("scale,exp")
        raise KeyboardInterrupt

    earlier = rows("time", {("lds", 1, 0, 0): {"bgd": 1}}).to_csv(index=False)
    (tmp_path / "runs.csv").write_text(earlier)
    monkeypatch.setattr(pd.DataFrame, "to_csv", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Campaign(["time"], FULL, tmp_path).save()
    assert (tmp_path / "runs.csv").read_text() == earlier


def test_an_empty_table_of_runs_is_refused_by_name(tmp_path):
    (tmp_path / "runs.csv").touch()
    with pytest.raises(InvalidInputError, match=r"runs\.csv is not from a quick run"):
        Campaign(["time"], QUICK, tmp_path)


def test_a_resumed_campaign_makes_only_the_runs_that_are_missing(tmp_path):
    first = Campaign(["time"], QUICK, tmp_path, "^bgd$")
    list(first.run(jobs=1))
    first.save()
    everything = Campaign(["time"], QUICK, tmp_path).cases
    rest = Campaign(["time"], QUICK, tmp_path, resume=True).cases
    assert set(rest) == set(everything) - set(first.cases)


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
        return run_case(Case(Scenario("lds", 3000), 1, contender)).cumulative_costs[-1]

    skyline = cost(Contender("combine", "practical", knows_plant=True, knows_gradient=True))
    idle, best = cost(Contender("baseline")), cost(Contender("best_fixed"))
    assert (idle - skyline) / (idle - best) > 0.6


def test_a_slope_is_the_exponent_of_the_regret():
    runs = rows(
        "regret",
        {
            (str(t), t, 0, 0): {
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
    ("combine", "tally"),
    [((5, 6, 5), "1/0/0"), ((2, 9, 11), "0/1/0"), ((11, 12, 11), "0/0/1"), ((5,), "not repeated")],
)
def test_a_claim_holds_on_a_plant_only_if_its_repeats_agree(combine, tally):
    costs = {
        ("abrupt", 100, 0, repeat): {"baseline": 10, "bgd": 8, "combine": cost}
        for repeat, cost in enumerate(combine)
    }
    assert [verdict.tally for verdict in claims.verdicts(rows("costs", costs))] == [tally]


def test_the_spread_between_plants_does_not_hide_an_advantage_on_each():
    costs = {
        ("abrupt", 100, seed, repeat): {"baseline": 10, "bgd": bgd + repeat / 10, "combine": 8}
        for seed, bgd in enumerate((9, 10, 60))
        for repeat in range(3)
    }
    (verdict,) = claims.verdicts(rows("costs", costs))
    assert (verdict.tally, verdict.across_plants.sign) == ("3/0/0", 0)


def test_the_interval_over_two_panels_is_welchs():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 1, 4), rng.normal(0, 5, 9)
    low, high = stats.ttest_ind(first, -second, equal_var=False).confidence_interval()
    mean, margin = mean_of_means([first.tolist(), second.tolist()])
    assert (mean - margin, mean + margin) == pytest.approx((low / 2, high / 2))


@pytest.mark.parametrize("knows_plant", [True, False])
def test_runs_in_lockstep_cost_what_each_would_alone(knows_plant):
    contenders = [Contender(kind, "theory", knows_plant=knows_plant) for kind in PRONC_KINDS]
    cases = [Case(Scenario("lds", 1100), 4, each, r) for r, each in enumerate(contenders)]
    assert len({case.shared_work for case in cases}) == 1
    for case, together in zip(cases, run_cases(cases), strict=True):
        assert together.cumulative_costs == pytest.approx(run_case(case).cumulative_costs, 1e-9)


def test_a_repeat_changes_only_the_learners_draws():
    def costs(contender):
        cases = [Case(Scenario("pendulum", 300), 0, contender, repeat) for repeat in (0, 0, 1)]
        return {run_case(case).cumulative_costs[-1] for case in cases}

    assert len(costs(Contender("baseline"))) == 1
    assert len(costs(Contender("bgd", "theory"))) == 2


def test_the_meta_rates_are_tuned_on_plants_that_no_claim_uses():
    seeds = {
        name: {entry.case.seed for entry in EXPERIMENTS[name].entries(FULL)}
        for name in ("meta", *claims.LINEAR)
    }
    assert not seeds.pop("meta") & set.union(*seeds.values())


def test_the_ablations_give_bgd_combines_perturbation_and_its_smallest_step():
    plant = LDS(10)

    def rates(kind, tuning, ablation=None):
        config = local.configure(plant, {"kind": kind, "tuning": tuning, "model": plant.model()})
        made = ablation(config, config.controller) if ablation else build_tuning(config)
        return made.search().schedule(0)

    delta = rates("combine", "theory").perturbations[0]
    assert rates("bgd", "theory", EqualPerturbation).perturbations[0] == delta
    assert rates("bgd", "theory").perturbations[0] > delta
    smallest = rates("combine", "practical").step_sizes.min()
    assert rates("bgd", "practical", SmallestStep).step_sizes.tolist() == [smallest]


@pytest.mark.parametrize("regime", ["quadratic", "corrupted", "decaying"])
def test_the_scalar_plant_keeps_within_the_constants_that_its_learner_is_given(regime):
    plant, given = scalar.ScalarPlant(300, cost=regime), dict(scalar.CONSTANTS + scalar.CURVATURES)
    low, middle, high = (
        replay(plant, lambda t, y, M=M: M * plant.nature[t : t + 1])[1:] for M in (-1, 0, 1)
    )
    curvature, rounding = low - 2 * middle + high, 1 + 1e-12
    assert max(low.max(), high.max()) <= given["cost_bound"] * rounding
    assert (abs(high - low) / 2 + curvature <= given["lipschitz"] * rounding).all()
    assert (curvature <= given["smoothness"] * rounding).all()
    assert (curvature * rounding >= given["excitation"] * plant.weights.curvature[1:]).all()


def test_on_the_scalar_plant_a_learner_that_is_told_the_curvature_has_less_regret():
    def cost(contender):
        return run_case(Case(Scenario("scalar", 8000), 0, contender)).cumulative_costs[-1]

    options = scalar.CONSTANTS + scalar.CURVATURES
    told = Contender("curvature", "theory", options, knows_plant=True, ablation=SmallConstants)
    best = cost(Contender("best_fixed"))
    assert 0 < cost(told) - best < 0.9 * (cost(told._replace(knows_curvature=False)) - best)
