"""All that an agent may know when it recommends an item to a user at a time."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from combandits.core import checks
from combandits.core.problems.arguments import MAX_SCALE

Shape = tuple[int, int, int]

AXES = ("user", "item", "time")
MAX_SIDE = 1_000_000
MAX_RANK = 200
MAX_HORIZON = 10_000_000


@dataclass(frozen=True)
class TensorProblem:
    """Each round brings a user and a time; pick the item with the highest mean rating.

    It holds all that a tensor agent is told. An environment has one as `env.unwrapped.problem`.

    Args:
        shape: the numbers of users, items and times, each at most a million.
        sigma: the standard deviation of a rating about its mean, if known.
        rank: the rank of each of the three pairwise interactions, if known; at most 200.
        horizon: the number of rounds, if known; at most 10⁷.

    Raises:
        ValueError: if an argument is out of range.

    Example:
        >>> import combandits as cb
        >>> cb.TensorProblem((100, 20, 7), sigma=0.5)
        TensorProblem(shape=(100, 20, 7), sigma=0.5, rank=None, horizon=None)
    """

    shape: Shape
    _: KW_ONLY
    sigma: float | None = None
    rank: int | None = None
    horizon: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", checked_shape(self.shape))
        if self.sigma is not None:
            object.__setattr__(self, "sigma", checks.number("sigma", self.sigma, 0.0, MAX_SCALE))
        for name, limit in (("rank", MAX_RANK), ("horizon", MAX_HORIZON)):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checks.integer(name, getattr(self, name), 1, limit))

    def required_sigma(self, user: str) -> float:
        if self.sigma is None:
            raise checks.UnsuitableError(
                f"{user} needs the noise's size: pass sigma to TensorProblem"
            )
        return self.sigma


def checked_shape(shape: Any) -> Shape:
    if np.shape(shape) != (3,):
        raise ValueError(f"shape must be three sizes, (users, items, times), not {shape!r}")
    users, items, times = (
        checks.integer(f"the number of {axis}s in shape", size, 1, MAX_SIDE)
        for axis, size in zip(AXES, shape, strict=True)
    )
    return users, items, times
