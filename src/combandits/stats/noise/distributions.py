"""A user's own distribution for each arm: a frozen SciPy one, or real samples to draw from."""

import copy
import math
from typing import Any

import numpy as np

from combandits.core import checks
from combandits.core.arrays import Floats, ints
from combandits.core.families.solver import ROUNDING
from combandits.core.keyed import by_key
from combandits.core.problems.arguments import MAX_SCALE
from combandits.core.problems.exploration import Problem
from combandits.core.question import Question
from combandits.stats.noise.random_variables import RandomVariable
from combandits.stats.noise.sources import (
    BLOCK,
    DistributionSource,
    GaussianSource,
    SampleSource,
    TwoPointSource,
)

_UNCHECKED = "To play under a noise model that may be false, state one and pass check_noise=False"


class _Distribution:
    """One arm's. It has `samples` or a `frozen` distribution."""

    def __init__(self, name: str, given: Any) -> None:
        from scipy import stats

        self.name, self.samples = name, np.empty(0)
        self.frozen: Any = None
        self.is_normal = False
        if hasattr(given, "rvs"):
            frozen = copy.deepcopy(given)
            frozen.random_state = 0  # never drawn from; the global one would alter fingerprints
            self._read_frozen(frozen)
            self.is_normal = type(getattr(given, "dist", given)) is type(stats.norm)
        elif hasattr(given, "icdf") and not isinstance(given, type):
            self._read_frozen(RandomVariable.of(given))
            self.is_normal = isinstance(given, stats.Normal)
        else:
            self._read_samples(given)

    def _read_frozen(self, frozen: Any) -> None:
        self.frozen = frozen
        self.mean = frozen.mean()
        if np.ndim(self.mean):
            raise TypeError(f"the mean of {self.name} must be a number, not {self.mean!r}")
        self.low, self.high = map(float, frozen.support())
        # Within [0, 1], only a distribution on the two ends has so large a variance.
        self.is_binary = 0 <= self.low <= self.high <= 1 and math.isclose(
            frozen.var(), self.mean * (1 - self.mean), rel_tol=ROUNDING
        )

    def _read_samples(self, samples: Any) -> None:
        if np.ndim(samples) == 0:
            raise TypeError(
                f"{self.name} must be a frozen SciPy distribution, such as "
                f"scipy.stats.beta(2, 5), or an array of samples, not {samples!r}"
            )
        self.samples = checks.array(self.name, samples, {"sample": None}, largest=MAX_SCALE)
        self.low, self.high = float(self.samples.min()), float(self.samples.max())
        self.mean = min(max(float(self.samples.mean()), self.low), self.high)
        self.is_binary = bool(np.isin(self.samples, (0, 1)).all())

    @property
    def scale(self) -> float:
        """A sub-Gaussian scale that is sure to hold, by Hoeffding's lemma if not normal; or inf."""
        return math.sqrt(self.frozen.var()) if self.is_normal else (self.high - self.low) / 2


class Distributions:
    """The arms' distributions, and what is true of their noise.

    Args:
        oracle: its labels name the arms.
        given: one for each arm. A dict or a Series is read by label, and so are a frame's columns.

    Raises:
        TypeError, ValueError: unless each arm has a distribution, or samples.
    """

    def __init__(self, oracle: Question, given: Any) -> None:
        self._arms = [
            _Distribution(f"the distribution of arm {label!r}", distribution)
            for label, distribution in zip(oracle.labels, _in_order(oracle, given), strict=True)
        ]
        self.means: Floats = np.array([arm.mean for arm in self._arms], np.float64)
        self._scales = np.array([arm.scale for arm in self._arms])
        self._range = min(arm.low for arm in self._arms), max(arm.high for arm in self._arms)
        self._is_normal = all(arm.is_normal for arm in self._arms)
        self._is_binary = all(arm.is_binary for arm in self._arms)

    def with_noise(self, options: dict[str, Any]) -> dict[str, Any]:
        """A problem's `options`, in which what they leave unsaid of the noise is true."""
        if "quantile" in options:  # it needs no noise model, and not even a mean
            return options
        for given in self._arms:
            checks.number(f"the mean of {given.name}", given.mean, -MAX_SCALE, MAX_SCALE)
        noise = options.get("noise")
        if "bounds" in options or noise == "bernoulli" or isinstance(noise, type):
            return options
        options = {"noise": "gaussian" if self._is_normal else "subgaussian"} | options
        if "sigma" in options:
            return options
        if noise is None and self._is_binary:
            return options | {"noise": "bernoulli"}
        if noise != "gaussian" and 0 < self._range[1] - self._range[0] < math.inf:
            return options | {"bounds": self._range}
        for arm in np.flatnonzero(np.isinf(self._scales)):
            raise ValueError(_unbounded(self._arms[arm]))
        scales = np.where(self._scales > 0, self._scales, self._scales.max() or 1.0)
        return options | {"sigma": scales[0] if np.ptp(scales) == 0 else scales}

    def check(self, problem: Problem) -> None:
        """Raise ValueError unless `problem`'s noise is sure to hold, or is the user's own model."""
        has_sigmas = problem.sigma not in (None, "unknown")
        sigmas = problem.sigmas if has_sigmas else np.full(problem.n_arms, np.inf)
        low, high = problem.bounds or (-math.inf, math.inf)
        for arm, scale, sigma in zip(self._arms, self._scales, sigmas, strict=True):
            if problem.noise == "gaussian" and not arm.is_normal:
                fault = "is not normal, as noise='gaussian' and sigma='unknown' both state"
            elif problem.noise == "bernoulli" and not arm.is_binary:
                fault = "has other values than 0 and 1, which noise='bernoulli' rules out"
            elif not low <= arm.low <= arm.high <= high:
                fault = f"runs from {arm.low:g} to {arm.high:g}, beyond bounds={problem.bounds}"
            elif scale <= sigma * (1 + ROUNDING) or isinstance(problem.noise, type):
                continue
            elif scale == math.inf:
                raise ValueError(_unbounded(arm))
            else:
                fault = f"needs a sigma of {scale:g} to be sure to hold, not {sigma:g}"
            raise ValueError(
                f"{arm.name} {fault}: leave out noise, sigma and bounds, and true ones are "
                f"stated. {_UNCHECKED}"
            )

    def source(self) -> SampleSource:
        if self._is_normal:
            return GaussianSource(sigmas=self._scales)
        if self._is_binary:
            return TwoPointSource(low=0.0, high=1.0)
        lengths = [len(arm.samples) if arm.frozen is None else BLOCK for arm in self._arms]
        source = DistributionSource(
            low=self._range[0],
            high=self._range[1],
            sigmas=self._scales,
            starts=np.cumsum([0, *lengths]),
            values=np.concatenate(
                [arm.samples if arm.frozen is None else np.zeros(BLOCK) for arm in self._arms]
            ),
            is_frozen=np.array([arm.frozen is not None for arm in self._arms]),
            block_keys=ints(len(lengths)),
        )
        source.frozen = [arm.frozen for arm in self._arms]
        return source


def _unbounded(arm: _Distribution) -> str:
    return (
        f"{arm.name} is unbounded and not normal (SciPy's norm or Normal), so no sigma is sure to "
        f"hold: truncate it, pass an array of its samples, or judge by a quantile. {_UNCHECKED}"
    )


def _in_order(oracle: Question, given: Any) -> list[Any]:
    listed = checks.listed("distributions", by_key("distributions", given, oracle.labels))
    if len(listed) != oracle.n_arms:
        raise ValueError(
            f"distributions must have one for each of {oracle.n_arms:,} arms, not {len(listed):,}"
        )
    return listed
