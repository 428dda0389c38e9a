"""Going on from scores of which some are of arms that the problem no longer has."""

import dataclasses
import logging
import math

import numpy as np

from combandits.core.problems.exploration import Problem
from combandits.experiments.labels import show_labels
from combandits.io.logs.history import History

_MOST_CHOICES = 10**200


def after_removals(problem: Problem, history: History, cap: int) -> tuple[Problem, int]:
    """The problem to test, and the cap on the scores of its own arms."""
    labels = dict.fromkeys(label for label, _, _ in history.removed)
    if not labels:
        return problem, cap
    logging.getLogger("combandits").warning("Left out, with scores kept: %s.", show_labels(labels))
    paid = len({(label, example) for label, example, _ in history.removed})
    if problem.repeats > 1:
        paid = len(history.removed)
    if problem.max_steps is None:
        return _with_share_of_delta(problem, len(labels)), cap - paid
    price, *other_prices = np.unique(problem.costs or 1).tolist()
    if other_prices:
        raise ValueError(
            f"the budget cannot be kept, as the scores of {show_labels(labels)} no longer have a "
            "price: go on from a copy without them, and take what they cost off the budget"
        )
    left = problem.max_steps - paid
    return dataclasses.replace(problem, budget=max(left, 1) * price), min(cap - paid, left)


def _with_share_of_delta(problem: Problem, removed: int) -> Problem:
    """The scores may have decided how many arms were removed, and which.

    So r removals get the share 1 / (r (r + 1)), which adds up to 1, and divide it among their sets.
    """
    assert problem.delta is not None
    choices = removed * (removed + 1) * math.comb(problem.n_arms + removed, removed)
    if choices > _MOST_CHOICES:
        raise ValueError(f"{removed:,} scored arms are too many to remove: start with a new log")
    return dataclasses.replace(problem, delta=problem.delta / choices)
