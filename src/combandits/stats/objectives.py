"""The evidence on several objectives, which bounds pairs of arms (docs/theory/objectives.md)."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from combandits.core.arrays import Floats, Ints
from combandits.core.evidence import Evidence
from combandits.core.jit.structs import method
from combandits.core.problems.arguments import Sampled
from combandits.core.problems.exploration import Problem
from combandits.core.question import Question
from combandits.core.tally import Tally, VectorTally
from combandits.stats.evidence import BUDGET_DELTA, SampleMeans
from combandits.stats.noise.models import noise_of
from combandits.stats.radii.losses import after_losses
from combandits.stats.radii.radius import Radius

BOX_SHARE = 0.02  # of δ, for the bounds on single means, which spare most pairs their radius


def boxes_of(problem: Problem, tally: VectorTally, share: float = 1.0) -> list[Evidence]:
    """Each objective's signed means. With this share of δ, all of their bounds hold together."""
    parts, shares = problem.by_objective(), Question.shares(problem.question)
    delta = share * (problem.delta or BUDGET_DELTA) / len(parts)
    return [
        SampleMeans.of(part, tally.objective(index), delta, shares)
        for index, part in enumerate(parts)
    ]


def leads_in_union(n_arms: int, n_objectives: int) -> Ints:
    """How many leads' bounds could hide a loss, if the front has at most 0, 1, ..., n arms."""
    return n_arms * n_objectives + np.arange(n_arms + 1) * max(n_arms - 1 - n_objectives, 0)


def front_evidence(problem: Problem, tally: VectorTally) -> Evidence:
    """Only those of its leads hold that the proof for a front needs."""
    parts, n_arms = problem.by_objective(), problem.n_arms
    delta = after_losses((1 - BOX_SHARE) * (problem.delta or BUDGET_DELTA))
    thresholds = np.log(leads_in_union(n_arms, len(parts))) - math.log(delta)
    delta_of_two = delta * 2 / (n_arms * len(parts))  # a radius shares its δ among its own arms
    objectives = []
    for index, box in enumerate(boxes_of(problem, tally, BOX_SHARE)):
        two_arms = dataclasses.replace(parts[index], question=Sampled(2))
        radius = noise_of(two_arms).radius(Tally.of(two_arms), delta_of_two)
        radius.leader[1] = True
        objectives.append(
            PairedMeans(
                estimates=box.estimates,
                lows=box.lows,
                highs=box.highs,
                box=box,
                tally=tally.objective(index),
                radius=radius,
                both=np.arange(2),
                thresholds=thresholds,
                largest_front=n_arms,
            )
        )
    return Stacked.of(objectives, rescales=problem.budget is not None)


class PairedMeans(Evidence):
    """One objective. A lead is bounded by the radius of the best set's test, on the two arms."""

    box: Evidence
    tally: Tally
    radius: Radius  # on a tally of two arms: the first may be underrated, and the second overrated
    both: Ints
    thresholds: Floats  # by `largest_front`
    largest_front: int

    @method
    def limit_front(self, most: int) -> None:
        self.largest_front = most

    @method
    def refresh(self, thorough: bool) -> None:
        self.box.refresh(thorough)

    @method
    def greatest_lead(self, first: int, second: int) -> float:
        lead = self.box.greatest_lead(first, second)
        if lead <= 0 or min(self.tally.counts[first], self.tally.counts[second]) == 0:
            return lead
        radius, pair, tally = self.radius, self.radius.tally, self.tally
        for place, arm in enumerate((first, second)):
            pair.counts[place], pair.lost[place] = tally.counts[arm], tally.lost[arm]
            pair.means[place], pair.squares[place] = tally.means[arm], tally.squares[arm]
        radius.refresh()
        if radius.variances.max() == math.inf:
            return lead
        reach = radius.focus(self.both, self.thresholds[self.largest_front]) + radius.biases.sum()
        return min(lead, float(self.estimates[first] - self.estimates[second] + reach))


class Stacked(Evidence):
    """The objectives one after another, as in a `VectorTally`. A lead is within one of them."""

    first: Evidence
    rest: Evidence
    rescales: bool  # under a budget the doubts only steer, which must not depend on the units
    unit: float = 1.0  # by which the rest are multiplied

    @staticmethod
    def of(objectives: Sequence[Evidence], rescales: bool) -> Evidence:
        first, *others = objectives
        if not others:
            return first
        size, rest = len(first.lows) * len(objectives), Stacked.of(others, rescales)
        return Stacked.sized(size, first=first, rest=rest, rescales=rescales)

    @method
    def refresh(self, thorough: bool) -> None:
        first, rest, n_arms = self.first, self.rest, len(self.first.lows)
        first.refresh(thorough)
        rest.refresh(thorough)
        if self.rescales:
            self.match_widths()
        for entry in range(len(self.lows)):
            part, arm, unit = first, entry, 1.0
            if entry >= n_arms:
                part, arm, unit = rest, entry - n_arms, self.unit
            self.estimates[entry] = unit * part.estimates[arm]
            self.lows[entry], self.highs[entry] = unit * part.lows[arm], unit * part.highs[arm]

    @method
    def limit_front(self, most: int) -> None:
        self.first.limit_front(most)
        self.rest.limit_front(most)

    @method
    def match_widths(self) -> None:
        ours = theirs = 0.0
        for arm in range(len(self.first.lows)):
            width = self.first.highs[arm] - self.first.lows[arm]
            other_width = self.rest.highs[arm] - self.rest.lows[arm]
            if width + other_width < math.inf:
                ours, theirs = ours + width, theirs + other_width
        self.unit = ours / theirs if min(ours, theirs) > 0 else 1.0

    @method
    def greatest_lead(self, first: int, second: int) -> float:
        n_arms = len(self.first.lows)
        if first < n_arms:
            return self.first.greatest_lead(first, second)
        return self.unit * self.rest.greatest_lead(first - n_arms, second - n_arms)
