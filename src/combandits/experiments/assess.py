"""Putting measurements to the test, which gives their `Findings`."""

import dataclasses
import math
from typing import Any

import numpy as np

from combandits.core.arrays import Floats
from combandits.core.families.solver import ROUNDING
from combandits.core.linear.tally import ProbeTally
from combandits.core.problems.exploration import Problem
from combandits.core.tally import Tally
from combandits.experiments.estimates import TIE_ERRORS, Estimate
from combandits.experiments.findings import Findings, finite_or_none
from combandits.experiments.linear.assess import linear_findings
from combandits.experiments.settling import settling_epsilon
from combandits.stats import StoppingTest, Verdict
from combandits.stats.evidence import BUDGET_DELTA, evidence_of
from combandits.stats.intervals import confidence_intervals, intervals_in
from combandits.stats.noise.models import noise_of
from combandits.stats.stopping.build import bounds_test
from combandits.stats.totals import tested_tally


def findings_of(problem: Problem, tally: Tally) -> Findings:
    """Under a fixed budget, the bound and the intervals are at δ = 0.05."""
    if isinstance(tally, ProbeTally):
        return linear_findings(problem, tally)
    labels, calls, is_table = problem.question.labels, tally.calls, problem.examples is not None
    ran_out = False
    if is_table:
        test = bounds_test(problem, tally)
        verdict = test.verdict(problem)
        ran_out = problem.delta is not None and not verdict.certified and test.has_run_out()
    else:
        tested = dataclasses.replace(problem, budget=None, delta=problem.delta or BUDGET_DELTA)
        verdict = StoppingTest(tested).check(tally)
    means, lows, highs = _estimates(problem, tally)
    weights = problem.sign * means
    means[getattr(tally, "known", calls) == 0] = np.nan
    columns = [x.tolist() for x in (means, lows, highs)]
    if problem.question.objectives:
        columns = [list(map(tuple, column)) for column in columns]
    steps, lead = tally.rounds or int(calls.sum()), _lead(problem, verdict, means)
    return Findings(
        problem=problem,
        answer=tuple(labels[arm] for arm in verdict.answer),
        certified=verdict.certified and (is_table or problem.budget is None),
        regret_bound=verdict.regret_bound,
        rival=None if verdict.rival is None else tuple(labels[arm] for arm in verdict.rival),
        lead=lead,
        # On a table a tie does not matter, since scoring everything settles it.
        may_be_tied=not is_table and _may_be_tied(problem, tally, verdict, lead),
        settling_epsilon=_settling_epsilon(problem, tally, verdict),
        ran_out=ran_out,
        tied=tuple(labels[arm] for arm in _tied_arms(problem, tally, verdict, weights)),
        open=None if verdict.open is None else tuple(labels[arm] for arm in verdict.open),
        assumption=_assumption(problem, tally),
        contradiction=verdict.contradiction,
        calls=steps,
        spent=steps if problem.costs is None else float(calls @ tally.costs),
        lost=int(tally.lost.sum()),
        share=steps / (problem.n_arms * problem.n_examples * problem.repeats) if is_table else None,
        estimates=dict(zip(labels, map(Estimate, *columns, calls.tolist()), strict=True)),
    )


def _estimates(problem: Problem, tally: Tally) -> tuple[Any, Any, Any]:
    """Each arm's mean and the ends of its interval, or a row of each for several objectives."""
    if problem.question.objectives:
        means, intervals = tally.by_arm(tally.means).copy(), confidence_intervals(problem, tally)
    else:
        evidence = evidence_of(problem, tested_tally(problem, tally, None, None))
        evidence.refresh(True)
        means, intervals = problem.sign * evidence.estimates, intervals_in(evidence, problem.sign)
    return means + 0.0, intervals[..., 0], intervals[..., 1]  # no −0


def _assumption(problem: Problem, tally: Tally) -> str:
    if problem.of_population:
        sample = "the examples" if problem.groups is None else "each group's examples"
        return (
            f"{sample} are a random sample of the new ones, no model was tuned on them, and no "
            "random score was drawn again for being slow or bad"
        )
    if problem.repeats > 1:
        return f"each cell's score is the mean of its {problem.repeats:,} calls"
    if problem.examples is not None:
        return "each cell has one fixed score"
    assumption = f"the samples are independent and {noise_of(problem).assumption()}"
    if problem.quantile is not None:
        assumption = "the samples are independent, and each arm keeps one distribution"
        if problem.bounds is not None:
            assumption += " between {:g} and {:g}".format(*problem.bounds)
    if problem.plays_sets and problem.independent:
        assumption += ", even within a round"
    if not (tally.lows < tally.highs).any():
        assumption += ", and every call was fresh: no arm has ever varied, as with a cache"
    return assumption


def _tied_arms(problem: Problem, tally: Tally, verdict: Verdict, weights: Floats) -> list[int]:
    """The further arms of the sets that tie with the answer, by arms that are scored in full."""
    if problem.examples is None or problem.of_population or not problem.asks_best_set:
        return []
    is_exact, answer = tally.calls == problem.n_examples * problem.repeats, verdict.answer
    rounding = ROUNDING * np.abs(weights).max()
    unknown, tied = np.setdiff1d(np.flatnonzero(~is_exact), answer), np.zeros(len(weights), bool)
    while True:
        bonus = np.where(is_exact & ~tied, 2 * rounding or ROUNDING, 0.0)  # it only breaks ties
        bonus[answer] = 0.0
        other = np.asarray(problem.oracle.maximize(weights + bonus, exclude=unknown))
        entering, leaving = np.setdiff1d(other, answer), np.setdiff1d(answer, other)
        lead = weights[leaving].sum() - weights[entering].sum()
        if tied[entering].all() or not is_exact[leaving].all() or abs(lead) > rounding:
            return tied.nonzero()[0].tolist()
        tied[entering] = True


def _lead(problem: Problem, verdict: Verdict, means: Floats) -> float | None:
    if verdict.rival is None:
        return None
    entering = np.setdiff1d(verdict.rival, verdict.answer)
    leaving = np.setdiff1d(verdict.answer, verdict.rival)
    difference = float(means[leaving].sum() - means[entering].sum())
    lead: float | None = finite_or_none(problem.sign * difference + 0.0)
    return lead


def _settling_epsilon(problem: Problem, tally: Tally, verdict: Verdict) -> float | None:
    def certifies(epsilon: float) -> bool:
        """The regret bound vouches for no other answer, and a race's winner depends on ε."""
        test = StoppingTest(dataclasses.replace(problem, epsilon=epsilon))
        return test.passes(tally) and np.array_equal(np.asarray(test.answer), verdict.answer)

    if problem.delta is None or verdict.certified or not tally.pulls:
        return None
    return settling_epsilon(certifies, verdict.regret_bound, problem.epsilon)


def _may_be_tied(problem: Problem, tally: Tally, verdict: Verdict, lead: float | None) -> bool:
    """The test's radius is far wider than the noise, so the lead is held to its standard error."""
    if verdict.certified or verdict.rival is None or lead is None:
        return False
    arms = np.setxor1d(verdict.answer, verdict.rival)
    counts = tally.counts[arms]
    if counts.min() < 2 or not lead <= verdict.regret_bound < math.inf:
        return False
    stated = problem.sigma is not None and problem.sigma != "unknown"
    variances = problem.sigmas[arms] ** 2 if stated else tally.squares[arms] / (counts - 1)
    return lead <= TIE_ERRORS * math.sqrt((variances / counts).sum())
