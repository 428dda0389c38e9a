"""Means that a user chooses: for good, by a prior, or for one episode."""

import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from combandits.core import checks
from combandits.core.arrays import Floats
from combandits.core.features import MAX_FEATURE
from combandits.core.linear.model import linear_model, sum_rows
from combandits.core.problems.arguments import MAX_SCALE
from combandits.core.problems.exploration import Problem
from combandits.envs.exploration.arms import Arms
from combandits.envs.prior import Prior, PriorError, is_prior
from combandits.envs.samples import sample_limit
from combandits.envs.seeded import check_reset_options


class Means(NamedTuple):
    of_arms: Floats
    sampled: Floats  # the same, unless there are probes


def read_means(problem: Problem, values: Any) -> Means:
    question = problem.question
    if problem.probes is not None:
        raise ValueError("the probes' means follow from theta: pass that in place of means")
    if question.objectives:
        columns = question.objectives.rows("means", values, question.labels).T
        pairs = zip(problem.by_objective(), columns, strict=True)
        means = np.concatenate([read_means(*pair).of_arms for pair in pairs])
        return Means(means, means)
    means = question.per_arm("means", values)
    if problem.is_linear:
        return _within_bounds(problem, Means(means, means))
    low, high = problem.bounds or (-MAX_SCALE, MAX_SCALE)
    for arm in np.flatnonzero((means < low) | (means > high)):
        raise ValueError(f"means must lie from {low:g} to {high:g}, but arm {arm} has {means[arm]}")
    if problem.asks_best_set:
        problem.oracle.check_means(means)
    return Means(means, means)


def read_theta(problem: Problem, values: Any) -> Means:
    axes = {"feature": _dimension(problem)}
    theta = checks.array("theta", values, axes, largest=MAX_FEATURE)
    return _within_bounds(problem, linear_means(problem, theta))


def _dimension(problem: Problem) -> int:
    if problem.features is None:
        raise ValueError("theta needs features: without them, pass means")
    return int(problem.features.shape[1])


_READERS = {"means": read_means, "theta": read_theta}


def _read(arms: Arms, problem: Problem, name: str, values: Any) -> Means:
    means = _READERS[name](problem, values)
    if sample_limit(*means) > arms.largest_sample:
        raise ValueError(
            "these means are too large for the observation space, which was sized when the "
            "environment was made: scale them down, or make one with means of this size"
        )
    return means


def linear_means(problem: Problem, theta: Floats) -> Means:
    means = problem.features @ theta
    return Means(means, means if problem.probes is None else np.asarray(problem.probes) @ theta)


def set_means(arms: Arms, problem: Problem, means: Means) -> None:
    arms.means[:], arms.sampled[:] = means
    arms.mark_best(problem)


def give_means(arms: Arms, problem: Problem, name: str, given: Any) -> None:
    """Take an environment's argument `means` or `theta`, which is numbers or a prior."""
    arms.shift = math.nan
    if is_prior(given):
        arms.prior = FromPrior(arms, problem, name, given)
        arms.prior(arms, problem, np.random.default_rng(0))  # so that a bad one fails at once
    else:
        set_means(arms, problem, _read(arms, problem, name, given))


class FromPrior:
    def __init__(self, arms: Arms, problem: Problem, name: str, given: Any) -> None:
        self.prior, self._name = Prior(name, given), name
        self._shape = arms.shown_means.shape
        if name == "theta":
            self._shape = (_dimension(problem),)
        elif not problem.sees_totals and problem.probes is None:
            self._check_support(problem)

    def _check_support(self, problem: Problem) -> None:
        """A distribution's rare draw would otherwise end a long training."""
        parts = problem.by_objective() if problem.question.objectives else [problem]
        lows, highs = np.array([part.bounds or (-math.inf, math.inf) for part in parts]).T
        lows, (least, most) = np.maximum(lows, problem.question.least_mean), self.prior.support()
        if np.any(least < lows) or np.any(most > highs):
            raise PriorError(
                f"the prior of means runs from {np.min(least):g} to {np.max(most):g}, but means "
                f"must lie from {lows.max():g} to {highs.min():g}: pass one that stays there, "
                "such as a scipy.stats.beta or truncnorm, or a function that clips its draws"
            )

    def __call__(self, arms: Arms, problem: Problem, rng: np.random.Generator) -> None:
        read = functools.partial(_read, arms, problem, self._name)
        set_means(arms, problem, self.prior.checked(rng, self._shape, read))


def chosen_means(arms: Arms, problem: Problem, options: Mapping[str, Any] | None) -> Means | None:
    """Those that the options of `reset` ask for, if any."""
    known = ["means"] if problem.features is None else list(_READERS)
    check_reset_options(options, [] if arms.follows_data else known)
    given = [(name, values) for name, values in (options or {}).items() if values is not None]
    if len(given) > 1:
        raise ValueError("theta sets the means: pass only one of the two")
    for name, values in given:
        if is_prior(values):
            raise TypeError(f"reset takes one episode's {name}: pass a prior to gym.make")
        return _read(arms, problem, name, values)
    return None


def settle_means(arms: Arms, problem: Problem, chosen: Means | None) -> None:
    """After `arms.start`, do what only Python can: set chosen means, or draw from a prior."""
    if chosen is not None:
        if arms.given_means is not None and arms.set_aside is None:
            arms.set_aside = Means(arms.means.copy(), arms.sampled.copy())
        set_means(arms, problem, chosen)
    elif arms.prior:
        arms.prior(arms, problem, np.random.default_rng(arms.key % 2**64))
    elif arms.set_aside is not None:
        set_means(arms, problem, arms.set_aside)
        arms.solver.forget()  # as `start` left it
        del arms.set_aside


def extreme_totals(problem: Problem, weights: Floats) -> tuple[float, float]:
    """The least and the greatest total of a set that can be played."""
    model = linear_model(problem)
    sets = model.probe_sets
    if model.answers is None:
        sets = [tuple(problem.oracle.answer(sign * weights)) for sign in (-1, 1)]
    totals = sum_rows(weights[:, None], sets)
    return float(totals.min()), float(totals.max())


def _within_bounds(problem: Problem, means: Means) -> Means:
    if problem.asks_best_set:
        problem.oracle.check_means(means.of_arms)
    low, high = problem.bounds or (-math.inf, math.inf)
    extremes = means.sampled.min(), means.sampled.max()
    if problem.sees_totals and problem.bounds:
        extremes = extreme_totals(problem, means.of_arms)
    rounding = 1e-12 * (high - low)
    if extremes[0] < low - rounding or extremes[1] > high + rounding:
        raise ValueError(
            f"whatever is measured must have a mean from {low:g} to {high:g}, but these run from "
            f"{extremes[0]:g} to {extremes[1]:g}"
        )
    return means
