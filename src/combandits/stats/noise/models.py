"""Noise models: the one place that reads what a problem states of its samples.

See docs/theory/noise.md.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from combandits.core import checks
from combandits.core.arrays import Floats, floats
from combandits.core.families.solver import ROUNDING
from combandits.core.problems.arguments import checked_scale
from combandits.core.problems.exploration import Problem
from combandits.core.tally import Tally, VectorTally
from combandits.stats.noise.contradiction import NoiseCheck
from combandits.stats.noise.objectives import StackedSources, VectorCheck
from combandits.stats.noise.sources import BetaSource, GaussianSource, SampleSource, TwoPointSource
from combandits.stats.radii.bounded import BoundedRadius
from combandits.stats.radii.mixture import MixtureRadius
from combandits.stats.radii.radius import Radius
from combandits.stats.radii.unknown_sigma import EstimatedRadius, UnknownSigmaRadius

DEFAULT_SIGMA = 0.3  # of a simulator's samples


class NoiseModel:
    """Supplies the samples' range, a check on them, a proven radius and a simulator's source.

    This base is for σ-sub-Gaussian samples. For another model, pass a subclass as
    `Problem(noise=...)`.

    Args:
        problem: the `Problem` that names this model.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.bounds = problem, problem.bounds

    @property
    def sample_range(self) -> tuple[float, float]:
        """Where every sample must lie."""
        return self.bounds or (-checks.MAX_MAGNITUDE, checks.MAX_MAGNITUDE)

    def stated_sigmas(self) -> Floats:
        """Give the scales that the user vouches for, and that data can contradict.

        Returns:
            One for each arm; inf where there is none.
        """
        return self.problem.sigmas

    def assumption(self) -> str:
        """Say what a certificate takes on trust.

        Returns:
            The words that complete "if the samples are independent and".
        """
        if type(self) is not NoiseModel:
            return f"as {type(self).__name__} describes them"
        sigmas = self.stated_sigmas()
        size = f"sigma={sigmas[0]:g}" if sigmas.min() == sigmas.max() else "the stated sigma"
        return f"sub-Gaussian with {size}"

    def check(self, tally: Tally) -> NoiseCheck:
        (low, high), least = self.sample_range, self.problem.question.least_mean
        sigmas = self.stated_sigmas()
        if self.problem.sees_totals:  # an arm's totals are those of many sets: see stats/linear/fit
            sigmas = np.full(len(sigmas), np.inf)
        if self.problem.sees_totals or self.problem.probes is not None:
            least = -np.inf
        return NoiseCheck.of(tally, sigmas=sigmas, low=low, high=high, least_mean=least)

    def radius(self, tally: Tally, delta: float) -> Radius:
        """Build the radius of the proven test and of the intervals. The guarantee rests on it.

        Args:
            tally: the samples so far.
            delta: the chance of error that it is tuned for.

        Returns:
            A `Radius`, from `combandits.stats.radii`.
        """
        return MixtureRadius.at(tally, self.stated_sigmas(), delta)

    def steering_radius(self, tally: Tally) -> Radius:
        """Build the radius that steers a fixed budget's pulls, and proves nothing.

        Args:
            tally: the samples so far.

        Returns:
            A `Radius`.
        """
        return Radius.of(tally, self.problem.sigmas)

    def assumed_squares(self, counts: Floats, means: Floats) -> Floats:
        """Say what is safe to take for each arm's Σ (sample − mean)², where it is not given.

        Args:
            counts, means: each arm's.

        Returns:
            One number for each arm.
        """
        return floats(len(counts))

    def source(self, true_sigma: ArrayLike | None, means: Floats | None) -> SampleSource:
        """Build a simulator's samples.

        Args:
            true_sigma: their deviation, if the environment was given one.
            means: the arms', or None if they are drawn.

        Returns:
            A `SampleSource`, from `combandits.stats.noise.sources`.

        Raises:
            ValueError: if no such samples obey this model.
        """
        problem, sigmas = self.problem, None
        if problem.examples is not None:
            raise ValueError("simulated arms have no examples: replay a table in CPE-Benchmark-v0")
        if true_sigma is not None:
            sigmas = np.full(
                problem.n_probes, checked_scale("true_sigma", true_sigma, problem.sampled)
            )
        if self.bounds is None:
            return GaussianSource(sigmas=problem.sigmas if sigmas is None else sigmas)
        extremes = TwoPointSource(low=self.bounds[0], high=self.bounds[1])
        if not self.covers(extremes):
            raise ValueError(
                "samples drawn on the bounds can be noisier than sigma: leave sigma out"
            )
        if sigmas is None:
            return extremes
        if problem.noise == "bernoulli":
            raise ValueError("a Bernoulli arm's mean sets its noise: with true_sigma, pass bounds")
        if means is not None:
            _check_spread(sigmas, means, *self.bounds)
        return BetaSource(low=extremes.low, high=extremes.high, sigmas=sigmas, extremes=extremes)

    def covers(self, source: SampleSource) -> bool:
        """Tell whether this model is sure to hold for a simulator's samples.

        Args:
            source: the simulator's.

        Returns:
            True if they need no check.
        """
        if self.bounds and not self.bounds[0] <= source.low <= source.high <= self.bounds[1]:
            return False
        return not np.count_nonzero(self.stated_sigmas() < source.scales())


class BoundedNoise(NoiseModel):
    """Samples within `bounds`, of which nothing else is known."""

    def stated_sigmas(self) -> Floats:
        return np.full(self.problem.n_probes, np.inf)

    def assumption(self) -> str:
        return "always between {:g} and {:g}".format(*self.sample_range)

    def radius(self, tally: Tally, delta: float) -> Radius:
        return BoundedRadius.within(tally, *self.sample_range)

    def assumed_squares(self, counts: Floats, means: Floats) -> Floats:
        """The most that bounded samples can spread, which is exact for Bernoulli ones."""
        low, high = self.sample_range
        variances: Floats = np.maximum((means - low) * (high - means), 0.0)
        return variances * counts


class UnknownGaussianNoise(NoiseModel):
    """Gaussian samples, each arm with a σ of its own that is learnt."""

    def stated_sigmas(self) -> Floats:
        return np.full(self.problem.n_arms, np.inf)

    def assumption(self) -> str:
        return "Gaussian, with no rare extremes"

    def radius(self, tally: Tally, delta: float) -> Radius:
        return UnknownSigmaRadius.learnt(tally, delta)

    def steering_radius(self, tally: Tally) -> Radius:
        return EstimatedRadius.of(tally, np.ones(len(tally.counts)))

    def assumed_squares(self, counts: Floats, means: Floats) -> Floats:
        raise ValueError(
            "sigma='unknown' needs the samples' spread: pass the agent's tally, or also squares, "
            "each arm's Σ (sample − mean)²"
        )

    def source(self, true_sigma: ArrayLike | None, means: Floats | None) -> SampleSource:
        return super().source(DEFAULT_SIGMA if true_sigma is None else true_sigma, means)


class VectorNoise(NoiseModel):
    """Several objectives. Each has a model of its own, which supplies its radius and its source."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.bounds = problem, None
        self.parts = [noise_of(part) for part in problem.by_objective()]
        self.sample_ranges = [part.sample_range for part in self.parts]

    def assumption(self) -> str:
        each = [part.assumption() for part in self.parts]
        if len(set(each)) == 1:
            return f"in each objective {each[0]}"
        return f"their objectives are, in turn, {'; '.join(each)}"

    def check(self, tally: Tally) -> Any:
        view = cast(VectorTally, tally).objective
        return VectorCheck([part.check(view(index)) for index, part in enumerate(self.parts)])

    def covers(self, source: SampleSource) -> bool:
        if not isinstance(source, StackedSources) or len(source.parts) != len(self.parts):
            return False
        return all(part.covers(x) for part, x in zip(self.parts, source.parts, strict=True))


def noise_of(problem: Problem) -> NoiseModel:
    if problem.question.objectives:
        return VectorNoise(problem)
    if isinstance(problem.noise, str):
        if problem.sigma == "unknown":
            return UnknownGaussianNoise(problem)
        return BoundedNoise(problem) if problem.sigma is None else NoiseModel(problem)
    if not issubclass(problem.noise, NoiseModel):
        raise TypeError(f"noise must be a name or a subclass of NoiseModel, not {problem.noise!r}")
    return problem.noise(problem)


def _check_spread(sigmas: Floats, means: Floats, low: float, high: float) -> None:
    most = np.sqrt((means - low) * (high - means))
    for arm in np.flatnonzero(sigmas > most * (1 + ROUNDING)):
        raise ValueError(
            f"true_sigma of arm {arm} must be at most {most[arm]:g}, the most that its mean "
            f"allows within the bounds, not {sigmas[arm]:g}"
        )
