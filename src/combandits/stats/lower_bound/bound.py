"""The fewest pulls that any δ-correct agent can average on an instance: T*·kl(δ, 1 − δ).

The bound is Theorem 1 of Garivier and Kaufmann (COLT 2016), with rival sets for rival arms.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from combandits.core import checks
from combandits.core.arrays import Bools, Floats, Ints, bools, floats, int8s
from combandits.core.families.oracle import Oracle
from combandits.core.families.solver import EXCLUDED, FREE, INCLUDED, ROUNDING, advantage
from combandits.core.problems.arguments import MAX_SCALE
from combandits.core.problems.exploration import Problem
from combandits.questions import Threshold
from combandits.stats.lower_bound import linear
from combandits.stats.lower_bound.allocation import Allocation
from combandits.stats.lower_bound.rival_search import RivalSearch
from combandits.stats.lower_bound.rounds import fewest_rounds

MAX_ARMS = 20_000  # the work grows as its square
_MAX_GAP_RATIO = 1e30  # loads go as its fourth power
_MAX_ROUNDS = 200


@dataclass(frozen=True, kw_only=True, eq=False)
class LowerBound:
    """What `lower_bound` found: `pulls` ≤ T*·kl(δ, 1 − δ) ≤ `pulls`·(1 + `gap`).

    Attributes:
        pulls: a true lower bound on the expected pulls, or rounds if a step plays a set.
        characteristic_time: T*, from below.
        gap: how far the exact figure may lie above `pulls`, as a share of it.
        allocation: each arm's share of the pulls in a plan that attains the upper end, or each
            probe's if there are `probes`. If a step plays a set, the share of the rounds in which
            the arm is played. All are 0 if only one set is admissible.

    Example:
        >>> import combandits as cb
        >>> from combandits.oracles import TopK
        >>> problem = cb.Problem(TopK(2, 1), noise="gaussian", sigma=1.0, delta=0.05)
        >>> cb.lower_bound(problem, [1.0, 0.0]).allocation.round(2).tolist()
        [0.5, 0.5]
    """

    pulls: float
    characteristic_time: float
    gap: float
    allocation: Floats = field(repr=False)


def lower_bound(problem: Problem, means: ArrayLike, *, tolerance: float = 1e-3) -> LowerBound:
    """The fewest pulls that any δ-correct agent can average on arms with these means.

    The bound is known to be tight only as δ → 0, so expect agents to lie well above it. It is 0 if
    only one set is admissible. Under semi-bandit feedback it is for independent arms, and so also
    holds for an agent that must allow for dependent ones.

    For a `Threshold` without features, T* is exactly Σ 2σ²/(mean − level)² over the arms. With
    `features`, it is for agents that may trust them, and is often far lower.

    Args:
        problem: with `noise="gaussian"`, ε = 0 and δ < ½. It asks `Threshold`, or for the best set
            of at most 20,000 arms. With `features` or totals, the family has at most 50,000 sets,
            unless it is `TopK` by single pulls.
        means: one for each arm, with a unique optimum, and gaps within a factor of 10³⁰. They are
            linear in any `features`.
        tolerance: the `gap` to aim for. A hard search ends early and reports a larger one.

    Returns:
        A `LowerBound`, whose `pulls` is a true bound whatever the gap.

    Raises:
        ValueError: if the problem or the means are not of that sort.

    Example:
        >>> import combandits as cb
        >>> from combandits.oracles import TopK
        >>> problem = cb.Problem(TopK(2, 1), noise="gaussian", sigma=1.0, delta=0.05)
        >>> round(cb.lower_bound(problem, [1.0, 0.0]).characteristic_time)
        8
    """
    delta = _checked_delta(problem)
    weights = problem.sign * problem.question.per_arm("means", means)
    checks.number("the largest of means", np.abs(weights).max(), 0.0, MAX_SCALE)
    tolerance = checks.number("tolerance", tolerance, 1e-8, 1.0)
    sigmas = problem.required_sigmas("the lower bound")
    linear.check_linear(problem, weights)
    if isinstance(question := problem.signed_question, Threshold):
        time, gap, shares = _time_for_threshold(problem, question, weights, sigmas, tolerance)
    elif problem.is_linear:
        time, gap, shares = linear.time_for_best_set(problem, weights, tolerance)
    else:
        time, gap, shares = _characteristic_time(problem, weights, sigmas, tolerance)
    return LowerBound(
        pulls=time * confidence_cost(delta),
        characteristic_time=time,
        gap=gap,
        allocation=shares,
    )


def confidence_cost(delta: float) -> float:
    """kl(δ, 1 − δ)."""
    return (1 - 2 * delta) * (math.log1p(-delta) - math.log(delta))


def _checked_delta(problem: Problem) -> float:
    if not isinstance(problem, Problem):
        raise TypeError(
            f"the lower bound is for a pure-exploration Problem, not {type(problem).__name__}"
        )
    delta = problem.required_delta("the lower bound")
    problem.required_means("the lower bound")
    if problem.asks_best_set:
        problem.oracle.require_forcing("the lower bound")
    elif not (isinstance(problem.question, Threshold) and problem.question.compiled):
        raise ValueError(
            "the lower bound is worked out only for a family's best set and for Threshold, but the "
            f"problem asks {type(problem.question).__name__}"
        )
    if problem.noise != "gaussian":
        raise ValueError(f"the lower bound needs noise='gaussian', not {problem.noise!r}")
    if problem.epsilon > 0:
        raise ValueError(f"the lower bound needs epsilon=0, not {problem.epsilon}")
    if delta >= 0.5:
        raise ValueError(f"the lower bound needs delta below 0.5, not {delta}")
    if problem.asks_best_set and problem.n_arms > MAX_ARMS:
        raise ValueError(f"the lower bound takes up to {MAX_ARMS:,} arms, not {problem.n_arms:,}")
    return delta


def _time_for_threshold(
    problem: Problem, question: Threshold, weights: Floats, sigmas: Floats, tolerance: float
) -> tuple[float, float, Floats]:
    """The nearest other answers each move one arm to the level. Features move others with it."""
    gaps = np.abs(weights - question.level)
    for arm in np.flatnonzero(gaps <= max(ROUNDING * abs(question.level), sigmas.max() / 1e150)):
        raise ValueError(
            f"the mean of arm {question.labels[arm]!r} is on the level, so the lower bound is "
            "infinite"
        )
    if problem.is_linear:
        return linear.time_for_sides(problem, gaps, tolerance)
    ratios = sigmas / gaps
    shares = (ratios / ratios.max()) ** 2
    return 2 * float(ratios @ ratios), 0.0, shares / shares.sum()


def _characteristic_time(
    problem: Problem, weights: Floats, sigmas: Floats, tolerance: float
) -> tuple[float, float, Floats]:
    """A lower bound on T*, its relative gap to an allocation, and that allocation's shares."""
    oracle = problem.oracle
    best, closest = _closest_rivals(oracle, weights)
    if not closest:
        return 0.0, 0.0, floats(len(weights))
    # In units of the smallest gap and the largest σ, nothing overflows.
    unit, noise = min(gap for _, gap in closest.values()), float(sigmas.max())
    if max(gap for _, gap in closest.values()) > _MAX_GAP_RATIO * unit:
        raise ValueError(f"the gaps of these means differ by more than {_MAX_GAP_RATIO:g} times")
    unit = 2.0 ** math.frexp(unit)[1]
    gaps = {arm: gap / unit for arm, (_, gap) in closest.items()}
    rivals = [(difference, gaps[arm]) for arm, (difference, _) in closest.items()]
    search = RivalSearch.sized(len(best), solver=oracle.solver(), weights=weights / unit, best=best)
    if problem.plays_sets:
        floor, steps, shares = fewest_rounds(search, sigmas / noise, rivals, gaps, tolerance)
    else:
        allocation = Allocation.empty(sigmas / noise)
        allocation.add(rivals)
        floor, pulls = _generate_constraints(allocation, search, gaps, tolerance)
        steps, shares = float(pulls.sum()), pulls / pulls.sum()
    scale = (noise / unit) * (noise / unit)
    return floor * scale, max(steps / floor - 1, 0.0), shares


def _closest_rivals(oracle: Oracle, weights: Floats) -> tuple[Bools, dict[int, tuple[Ints, float]]]:
    """The optimum, and for each arm that can flip, the D and g of the best set that flips it."""
    n = len(weights)
    solver, fixed, best, rival = oracle.solver(), int8s(n), bools(n), bools(n)
    solver.best_set(weights, fixed, best)
    closest = {}
    for arm in range(n):
        fixed[arm] = EXCLUDED if best[arm] else INCLUDED
        if solver.best_set(weights, fixed, rival):
            difference, gap = (rival != best).nonzero()[0], advantage(weights, best, rival)
            if gap <= ROUNDING * np.abs(weights[difference]).sum():
                raise ValueError(
                    f"the optimum of these means is tied (with and without arm "
                    f"{oracle.labels[arm]!r}), so the lower bound is infinite"
                )
            closest[arm] = difference, gap
        fixed[arm] = FREE
    return best, closest


def _generate_constraints(
    allocation: Allocation, search: RivalSearch, gaps: dict[int, float], tolerance: float
) -> tuple[float, Floats]:
    """Solve for the listed rivals, list those that the solution neglects, and repeat.

    Gives a lower bound on T*, and pulls that meet every rival's constraint.
    """
    floor, feasible = 0.0, np.full(len(search.best), math.inf)
    for _ in range(_MAX_ROUNDS):
        floor = max(floor, allocation.solve(tolerance / 4))
        excess, neglected = search.survey(allocation.variances, gaps, tolerance / 2)
        pulls, needed = floats(len(feasible)), search.variances > 0
        pulls[needed] = excess * allocation.sigmas[needed] ** 2 / search.variances[needed]
        feasible = min(feasible, pulls, key=np.sum)
        if not neglected or feasible.sum() <= floor * (1 + tolerance):
            break
        allocation.add(neglected)
    return floor, feasible
