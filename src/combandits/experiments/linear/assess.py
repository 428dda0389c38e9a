"""The `Findings` of a problem whose means are linear. Every number comes from the model."""

import dataclasses
import math

import numpy as np

from combandits.core.arrays import Floats, Ints, bools, ints
from combandits.core.families.solver import EXCLUDED
from combandits.core.linear.least_squares import LeastSquares, least_squares
from combandits.core.linear.tally import ProbeTally
from combandits.core.problems.exploration import Problem
from combandits.experiments.estimates import TIE_ERRORS, Estimate
from combandits.experiments.findings import Findings
from combandits.experiments.labels import show_label
from combandits.stats import StoppingTest, Verdict
from combandits.stats.evidence import BUDGET_DELTA
from combandits.stats.linear.bounds import variances
from combandits.stats.linear.estimates import ModelEstimates
from combandits.stats.linear.fit import misfit_of
from combandits.stats.noise.models import noise_of


def linear_findings(problem: Problem, tally: ProbeTally) -> Findings:
    """No ε is said to settle it: the batches depend on ε, so another would read other ones."""
    tested = problem
    if problem.budget is not None:
        tested = dataclasses.replace(problem, budget=None, delta=BUDGET_DELTA)
    verdict, fit = StoppingTest(tested).check(tally), least_squares(tally.measured())
    labels, model = problem.question.labels, ModelEstimates(tally)
    rival, lead, error = _closest_rival(tally, verdict, fit)
    calls = (tally.counts if problem.probes is None else ints(problem.n_arms)).tolist()
    is_close = lead is not None and lead <= min(TIE_ERRORS * error, verdict.regret_bound)
    totals = {}
    if problem.sees_totals:
        sets = {"answer": verdict.answer} | ({} if rival is None else {"closest rival": rival})
        totals = {name: _total(tally, model, arms) for name, arms in sets.items()}
    return Findings(
        problem=problem,
        answer=tuple(labels[arm] for arm in verdict.answer),
        certified=verdict.certified and problem.budget is None,
        regret_bound=verdict.regret_bound,
        rival=None if rival is None else tuple(labels[arm] for arm in rival),
        lead=lead,
        may_be_tied=is_close and not verdict.certified and verdict.regret_bound < math.inf,
        open=None if verdict.open is None else tuple(labels[arm] for arm in verdict.open),
        assumption=_assumption(problem, tally),
        contradiction=verdict.contradiction,
        suspected_misfit=_suspected_misfit(tally, verdict, fit),
        calls=tally.by_probe.pulls,
        spent=tally.by_probe.pulls if problem.costs is None else float(tally.counts @ tally.costs),
        lost=tally.lost_calls,
        estimates=dict(zip(labels, map(Estimate, *model.of_arms().T.tolist(), calls), strict=True)),
        totals=totals,
    )


def _total(tally: ProbeTally, model: ModelEstimates, arms: Ints) -> Estimate:
    members, measured = tuple(arms.tolist()), tally.by_probe.counts
    played = [x for x in measured.nonzero()[0].tolist() if tally.request(x) == members]
    mean, low, high = model.of_totals([members])[0].tolist()
    return Estimate(mean, low, high, int(measured[played].sum()))


def _closest_rival(
    tally: ProbeTally, verdict: Verdict, fit: LeastSquares
) -> tuple[Ints | None, float | None, float]:
    """The rival, the answer's lead over it, and that lead's standard error."""
    problem, rows, rival = tally.problem, tally.model.arms, verdict.rival
    if rival is None and problem.asks_best_set and tally.model.answers is None:
        rival = _runner_up(problem, rows @ fit.theta, verdict.answer)
    if rival is None or verdict.contradiction or not tally.by_probe.pulls:
        return None, None, math.inf
    direction = rows[verdict.answer].sum(0) - rows[rival].sum(0)
    [variance] = variances(fit, direction[None]) * _share_of_variance(tally)
    if not variance < math.inf:
        return rival, None, math.inf
    return rival, float(direction @ fit.theta) + 0.0, math.sqrt(variance)


def _runner_up(problem: Problem, weights: Floats, answer: Ints) -> Ints | None:
    """The test of a family that is not listed may name no rival, so take it by the estimates."""
    solver, sets = problem.oracle.solver(), []
    for arm in answer:
        fixed, chosen = np.zeros(len(weights), np.int8), bools(len(weights))
        fixed[arm] = EXCLUDED
        if solver.best_set(weights, fixed, chosen):
            sets.append(chosen.nonzero()[0])
    return max(sets, key=lambda arms: weights[arms].sum(), default=None)


def _share_of_variance(tally: ProbeTally) -> float:
    """Bounds only cap the variance, so this is the share of that cap which the samples show."""
    samples = tally.by_probe
    freedom = samples.pulls - np.count_nonzero(samples.counts)
    if tally.problem.sigma is not None or not samples.squares.any():
        return 1.0
    return float(samples.squares.sum() / freedom / tally.sigmas[0] ** 2)


def _assumption(problem: Problem, tally: ProbeTally) -> str:
    model = "a set's mean total is the sum of its arms' means"
    if problem.features is not None:
        linear = "the means are linear in the features"
        if np.isin(problem.features, (0, 1)).all():
            linear = "the features' effects add up"
        model = f"{linear}, {model}" if problem.sees_totals else linear
    assumption = f"{model}, and the samples are independent and {noise_of(problem).assumption()}"
    samples = tally.by_probe
    if samples.counts.max() > 1 and not (samples.lows < samples.highs).any():
        assumption += ", and every call was fresh: no value has ever varied, as with a cache"
    return assumption


def _suspected_misfit(tally: ProbeTally, verdict: Verdict, fit: LeastSquares) -> str | None:
    """If the comparisons are settled, and only the check of fit holds the certificate back."""
    if verdict.certified or verdict.contradiction or tally.schedule is None:
        return None
    if not tally.schedule.test.verdict().certified:
        return None
    scores, measured = misfit_of(tally.measured(), fit).scores, tally.by_probe.counts.nonzero()[0]
    worst = int(np.abs(scores).argmax())
    request, labels = tally.request(measured[worst]), tally.problem.sampled.labels
    label = tuple(labels[arm] for arm in request) if tally.problem.sees_totals else labels[request]
    return (
        f"the model favours this answer clearly enough, but may not fit: the mean of "
        f"{show_label(label)} is {abs(scores[worst]):.1f} standard errors from it. More "
        "measurements will clear that up, or refute the model"
    )
