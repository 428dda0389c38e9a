"""Checking the arguments of a `Problem`."""

import hashlib
from collections.abc import Sized
from typing import TYPE_CHECKING

import numpy as np

from combandits.core import checks
from combandits.core.families.oracle import Oracle
from combandits.core.keyed import check_order_is_known
from combandits.core.linear.model import linear_model
from combandits.core.problems.examples import checked_examples, checked_repeats, checked_scope
from combandits.core.problems.features import checked_rows
from combandits.core.problems.weights import checked_groups, checked_weights, example_weights
from combandits.core.question import Question

if TYPE_CHECKING:
    from combandits.core.problems.exploration import Problem

NOISES = ("subgaussian", "gaussian", "bernoulli")
FEEDBACKS = {
    "single": "pulls one arm at a time",
    "semi-bandit": "plays whole sets and sees each arm",
    "full-bandit": "plays whole sets and sees their totals",
}
MAX_SCALE = 1e90  # of means, bounds and σ, so that samples stay within checks.MAX_MAGNITUDE


class Sampled(Question):
    """Holds what is sampled: a problem's probes, or its arms for one objective. It is not asked."""

    def mirrored(self) -> Question:
        return self


def check_arguments(problem: "Problem") -> None:
    """Refuse what is out of range or does not go together, and store the rest in a plain form."""
    examples_as_given = problem.examples
    is_weighted = problem.weights is not None or problem.groups is not None
    _check_question(problem)
    _check_rows(problem)
    if problem.quantile is not None:
        _check_quantile(problem)
    checks.choice("feedback", problem.feedback, FEEDBACKS)
    _store(problem, "independent", checks.plain(problem.independent))
    checks.instance("independent", problem.independent, bool, "True")
    _store(problem, "epsilon", checks.number("epsilon", problem.epsilon, 0.0))
    _store(problem, "scope", checked_scope(problem.scope, problem.examples))
    _store(problem, "repeats", checked_repeats(problem.repeats, problem.examples))
    if problem.examples is None and is_weighted:
        raise ValueError("weights and groups have an entry for each example: pass examples")
    _check_setting(problem)
    if problem.question.objectives:
        _check_objectives(problem)
        return
    if problem.examples is not None:
        _check_examples(problem)
    if is_weighted:
        for given in (problem.weights, problem.groups):
            if given is not None:
                check_order_is_known("examples", examples_as_given, given)
        _check_weights(problem)
    _check_noise(problem)
    if problem.is_linear:
        _check_linear(problem)


def _store(problem: "Problem", name: str, value: object) -> None:
    object.__setattr__(problem, name, value)  # a problem is frozen


def _check_question(problem: "Problem") -> None:
    if not isinstance(problem.question, Question):
        raise TypeError(
            f"a problem needs an Oracle, such as TopK(n, k), or another Question, "
            f"not {problem.question!r}"
        )
    if isinstance(problem.question, Oracle):
        problem.question.check_sense(problem.sense)
    elif problem.plays_sets:  # a round plays a set of the family
        problem.oracle.check_sense(problem.sense)
    elif checks.choice("sense", problem.sense, ("max", "min")) == "min":
        problem.question.mirrored()


def _check_rows(problem: "Problem") -> None:
    digest = hashlib.blake2b()
    if problem.features is not None or problem.probes is not None:
        features, probes = checked_rows(problem.question, problem.features, problem.probes)
        _store(problem, "features", features)
        _store(problem, "probes", probes)
        digest.update(features.tobytes() + np.asarray(() if probes is None else probes).tobytes())
    if problem.probes is not None:
        _store(problem, "_probes", Sampled(getattr(problem.probes, "index", len(problem.probes))))
    _store(problem, "_rows_digest", digest.digest())
    others = {
        "examples": problem.examples is not None,
        "quantile": problem.quantile is not None,
        "a question with senses": problem.question.objectives is not None,
        "feedback='semi-bandit'": problem.feedback == "semi-bandit",
        "probes under full-bandit feedback": problem.probes is not None and problem.sees_totals,
    }
    if problem.is_linear and (given := [name for name in others if others[name]]):
        raise ValueError(f"features and totals cannot be combined with {given[0]}")


def _check_linear(problem: "Problem") -> None:
    if problem.sigma == "unknown" or not isinstance(problem.noise, str):
        raise ValueError("features and totals need the noise's size: pass sigma, or bounds")
    if problem.sees_totals and isinstance(problem.sigma, tuple):
        raise ValueError("under full-bandit feedback, sigma is one number: that of a total")
    if problem.probes is not None:
        linear_model(problem)  # which checks that they can tell the answers apart


def _check_quantile(problem: "Problem") -> None:
    _store(problem, "quantile", checks.probability("quantile", problem.quantile))
    problem.question.of_quantiles()
    if problem.examples is not None:
        raise ValueError(
            "quantile needs independent samples, and a fixed set of examples is dealt without "
            "replacement: leave examples out, and have each call draw an example at random"
        )
    if problem.plays_sets:
        raise ValueError("quantile is for single pulls: leave feedback out")


def _check_setting(problem: "Problem") -> None:
    if (problem.delta is None) == (problem.budget is None):
        given = "neither" if problem.delta is None else "both"
        raise ValueError(
            f"pass exactly one of delta (fixed confidence) and budget (fixed budget), not {given}"
        )
    if problem.costs is not None:
        _store(problem, "costs", checked_scale("costs", problem.costs, problem.sampled))
    if problem.budget is not None and problem.costs is not None:
        cheapest = problem.least_price
        _store(
            problem, "budget", checks.number("budget", problem.budget, cheapest, 2**62 * cheapest)
        )
    elif problem.budget is not None:
        _store(problem, "budget", checks.integer("budget", problem.budget, 1))
    else:
        _store(problem, "delta", checks.probability("delta", problem.delta))


def _check_objectives(problem: "Problem") -> None:
    if problem.examples is not None:
        raise ValueError(
            "a question with senses needs a stream of samples, not a fixed set of examples: "
            "leave examples out and draw one at random in each call, or use prices"
        )
    if problem.quantile is not None:
        raise ValueError("a question with senses judges means: leave quantile out")
    if not problem.question.compiled:
        raise ValueError("a question with senses cannot have its answer or doubts overridden")
    parts = problem.by_objective()
    for name in ("sigma", "bounds"):
        values = tuple(getattr(part, name) for part in parts)
        _store(problem, name, values[0] if len(set(values)) == 1 else values)


def _check_examples(problem: "Problem") -> None:
    if problem.plays_sets:
        raise ValueError("examples are scored one cell at a time: leave feedback out")
    _store(problem, "examples", checked_examples(problem.examples))
    if problem.sigma is not None or problem.noise not in ("subgaussian", "bernoulli"):
        raise ValueError("a fixed set of examples needs only bounds: leave out sigma and noise")
    if problem.bounds is None and problem.noise != "bernoulli":
        raise ValueError(
            "a fixed set of examples needs bounds=(low, high), the least and the greatest "
            "score that is possible"
        )


def _check_weights(problem: "Problem") -> None:
    if problem.weights is not None and problem.of_population:
        raise ValueError(
            "weights are for scope='table': a population's new examples have none. To weigh "
            "its parts equally, pass groups"
        )
    if problem.weights is not None:
        _store(problem, "weights", checked_weights(problem.weights, problem.examples))
    if problem.groups is not None:
        _store(problem, "groups", checked_groups(problem.groups, problem.examples))
    if (shares := example_weights(problem.weights, problem.groups)) is not None:
        _store(problem, "_example_weights", shares)
        _store(problem, "_n_weighted", np.count_nonzero(shares))


def _check_noise(problem: "Problem") -> None:
    if not isinstance(problem.noise, type):
        checks.choice("noise", problem.noise, NOISES)
    if problem.bounds is not None:
        if np.array(problem.bounds, object).shape != (2,):
            raise TypeError(f"bounds must be a pair (low, high), not {problem.bounds!r}")
        low, high = (checks.number("bounds", x, -MAX_SCALE, MAX_SCALE) for x in problem.bounds)
        if low >= high:
            raise ValueError(f"bounds must be (low, high) with low < high, not {problem.bounds}")
        checks.number("the width of bounds", high - low, 1 / MAX_SCALE)  # or squares underflow
        _store(problem, "bounds", (low, high))
        if problem.noise == "gaussian":
            raise ValueError("Gaussian noise has no bounds: drop bounds or noise='gaussian'")
    if problem.noise == "bernoulli":
        if problem.bounds not in (None, (0.0, 1.0)):
            raise ValueError(f"Bernoulli noise has bounds (0, 1), not {problem.bounds}")
        _store(problem, "bounds", (0.0, 1.0))
    if problem.sigma is not None:
        _check_sigma(problem)
    elif problem.bounds is None and isinstance(problem.noise, str) and problem.quantile is None:
        raise ValueError(
            "state the noise: pass sigma (a number, or one for each arm), bounds=(low, high), "
            "noise='bernoulli', or noise='gaussian' with sigma='unknown'. For timings and "
            "other heavy tails, quantile=0.5 compares medians, and needs none of these"
        )


def _check_sigma(problem: "Problem") -> None:
    if not isinstance(problem.sigma, str):
        _store(problem, "sigma", checked_scale("sigma", problem.sigma, problem.sampled))
    elif problem.sigma != "unknown":
        raise ValueError(
            f"sigma must be a number, one for each arm, or 'unknown', not {problem.sigma!r}"
        )
    elif problem.bounds is not None:
        raise ValueError(
            "sigma='unknown' is for Gaussian noise: with bounds or Bernoulli noise, leave sigma out"
        )
    elif problem.noise == "subgaussian" and problem.quantile is not None:
        raise ValueError("quantile needs no noise model: leave sigma out")
    elif problem.noise == "subgaussian":
        raise ValueError(
            "sigma='unknown' holds only for Gaussian samples, which timings and other values "
            "with rare extremes are not. If yours are, say so with noise='gaussian'. "
            "Otherwise pass bounds=(low, high), or quantile=0.5 in place of sigma, for medians"
        )


def checked_scale(name: str, value: object, question: Question) -> float | tuple[float, ...]:
    """A noise's size or a cost: one positive number, or one for each arm."""
    if not isinstance(checks.plain(value), Sized):
        return checks.number(name, checks.positive(name, value), 1 / MAX_SCALE, MAX_SCALE)
    scales = question.per_arm(name, value)
    for arm in (scales.argmin(), scales.argmax()):
        checked_scale(f"{name} of arm {question.labels[arm]!r}", scales[arm], question)
    return tuple(scales.tolist())
