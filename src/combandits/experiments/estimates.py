"""Each arm's estimate, and how they are shown: which arms, in what order, to how many digits."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

LISTED = 30  # arms in a table or a figure
TIE_ERRORS = 2.5  # standard errors, within which a lead is taken for noise
_FEWEST_DIGITS, _MOST_DIGITS = 5, 15


class Estimate(NamedTuple):
    """With several objectives, each of the first three is a tuple with a number for each."""

    mean: Any  # NaN if the measurements say nothing of it
    low: Any  # with probability 1 − δ, every arm's interval holds its true mean
    high: Any
    calls: int

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.mean)


def listed(
    estimates: Mapping[Any, Estimate],
    sign: float,
    answer: Collection[Any],
    rival: Collection[Any],
    most: int | None = None,
) -> list[Any]:
    """The answer's labels, then the rival's, then the others.

    Each part is in the problem's order, since means from unequal numbers of calls are no ranking.
    If there are more than `most`, it keeps the best, and those in which the two sets differ.
    """
    answer, rival = set(answer), set(rival)

    def part(label: Any) -> int:
        return 0 if label in answer else 1 if label in rival else 2

    def rank(label: Any) -> tuple[int, float]:
        mean, *_, calls = estimates[label]
        if isinstance(mean, tuple):  # several objectives have no best, so keep the closest calls
            return part(label), -calls
        return part(label), math.inf if math.isnan(mean) else -sign * mean

    labels = sorted(estimates, key=part)
    if most is None or len(labels) <= most:
        return labels
    by_rank = sorted(estimates, key=rank)
    chosen, others = by_rank[: len(answer)], by_rank[len(answer) :]
    room = max(most - len(others), min(len(chosen), most - most // 3))
    kept = {*sorted(chosen, key=rival.__contains__)[:room], *others[: most - room]}
    return [label for label in labels if label in kept]


def digits_for(estimates: Sequence[Estimate]) -> int:
    """Significant digits that tell the means from each other, and from their intervals' ends."""
    measured = [estimate for estimate in estimates if not math.isnan(estimate.mean)]
    groups = [[estimate.mean for estimate in measured], *(estimate[:3] for estimate in measured)]

    def distinct(digits: int) -> int:
        return sum(len({f"{number:.{digits}g}" for number in group}) for group in groups)

    wanted = distinct(_MOST_DIGITS - 1)  # further digits are rounding errors
    enough = next(n for n in range(1, _MOST_DIGITS) if distinct(n) >= wanted)
    return max(_FEWEST_DIGITS, enough + 1)
