"""Giving an agent earlier samples, where means are linear.

A batch takes each probe's next samples. If they are in the order measured, a new agent therefore
rebuilds the same batches, whoever chose the probes. In any other order it would test other batches
at each look, and in the end pass by luck. So those count only by the bound that needs no order.
"""

from typing import Any

import numpy as np

from combandits.agents.challenger.agent import Challenger
from combandits.agents.linear.confidence import RivalSchedule
from combandits.core.arrays import Bools, Floats, Ints
from combandits.core.problems.exploration import Problem
from combandits.core.sets import checked_set
from combandits.experiments.labels import show_some_labels


def load(agent: Challenger, arms: Ints, keys: Ints, values: Floats, in_order: Bools | None) -> None:
    """Record values as `History` has them. Batches take only those that are `in_order`."""
    ledger: Any = agent.ledger
    reader, ledger.reader = ledger.reader, None
    others = slice(None) if in_order is None else ~in_order
    ledger.load(arms[others], keys[others], values[others])
    ledger.reader = reader
    schedule = agent.schedule
    if isinstance(schedule, RivalSchedule):  # under a budget, order never matters
        schedule.is_replay = in_order is not None
    if in_order is not None:
        ledger.load(arms[in_order], keys[in_order], values[in_order])


def check_sets(problem: Problem, arms: Ints, keys: Ints) -> None:
    """Refuse a total of a set that the family lacks."""
    if not problem.sees_totals:
        return
    starts = np.flatnonzero(np.diff(keys, prepend=np.nan))
    sets = (tuple(sorted(members.tolist())) for members in np.split(arms, starts)[1:])
    oracle, solver = problem.oracle, problem.oracle.solver()
    for members in dict.fromkeys(sets):
        try:
            checked_set(oracle, "the set", members, solver)
        except ValueError:
            raise ValueError(
                f"there is a total of {show_some_labels([oracle.labels[x] for x in members])}, "
                "which is not one of the sets to choose from: correct it, or leave it out"
            ) from None
