"""The environment that asks for an item for a user at a time."""

import os
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from combandits.core import checks
from combandits.core.arrays import Floats, IntMatrix, floats
from combandits.core.jit.structs import Struct, method
from combandits.core.problems.arguments import MAX_SCALE
from combandits.core.problems.tensors import AXES, Shape, TensorProblem, checked_shape
from combandits.core.regret import Regret
from combandits.core.streams import normal, subkey, uniform
from combandits.core.tensors import DenseTensor, Factors, Tensor
from combandits.envs.actions import checked_action
from combandits.envs.rendering.frames import METADATA, checked_mode
from combandits.envs.rendering.ratings import render_tensor
from combandits.envs.samples import sample_limit, sample_space
from combandits.envs.seeded import Observation, SeededEnv, check_reset_options

DEFAULT_SHAPE = (50, 30, 8)
DEFAULT_RANK = 2

_TENSOR, _USERS, _TIMES, _NOISE = range(4)  # an episode's streams


class TensorSimulator(Struct):
    """One episode. The first `regret.rounds` rows of `indices` and `ratings` are its history."""

    truth: Tensor
    n_users: int
    n_times: int
    sigma: float
    key: int
    regret: Regret
    indices: IntMatrix
    ratings: Floats
    user: int = 0
    time: int = 0

    @method
    def arrive(self) -> None:
        t = self.regret.rounds
        self.user = int(uniform(subkey(self.key, _USERS), t) * self.n_users)
        self.time = int(uniform(subkey(self.key, _TIMES), t) * self.n_times)

    @method
    def rate(self, item: int) -> float:
        """Give the waiting user's rating of `item`, and bring the next user."""
        t, user, time, truth = self.regret.rounds, self.user, self.time, self.truth
        mean = truth.entry(user, item, time)
        self.indices[t, 0], self.indices[t, 1], self.indices[t, 2] = user, item, time
        self.ratings[t] = mean + self.sigma * normal(subkey(self.key, _NOISE), t)
        self.regret.add(truth.entry(user, truth.best_item(user, time), time) - mean)
        self.arrive()
        return float(self.ratings[t])


class TensorEnv(SeededEnv):
    """`Tensor-Pairwise-v0`: recommend an item to a user at a time, both drawn uniformly each round.

    Observation: this round's `user` and `time`, and the last round's `rating` (0 at first).

    Action: the item, counted from 0. Any other action raises an error, and uses no round.

    Reward: the rating, which is the tensor's entry plus Gaussian noise. Users, times and noise
    depend only on the seed and the round, so all agents meet the same luck.

    End: the episode terminates after `horizon` rounds. The last `info` has the noise-free `regret`
    and its `regret_curve`.

    Args:
        shape: the numbers of users, items and times; (50, 30, 8) by default.
        rank: of A, B and C in a pairwise tensor of variance 1, which is drawn afresh each episode;
            2 by default.
        tensor: mean ratings to use instead, as a 3-D array or a .npy file. They need not be
            pairwise.
        sigma: the noise's standard deviation.
        horizon: the number of rounds, at most 10⁷.
        render_mode: None, "ansi" or "rgb_array".

    Attributes:
        problem: the `TensorProblem` to give to an agent.
        true_means: this episode's whole tensor, which no agent may know.

    Raises:
        ValueError: if a number is out of range, or `tensor` cannot be read, comes with `rank`, or
            disagrees with `shape`.

    Example:
        >>> import gymnasium as gym
        >>> import combandits as cb
        >>> env = gym.make("Tensor-Pairwise-v0", shape=(5, 4, 2), horizon=100)
        >>> agent = cb.agents.ContextUCB(env.unwrapped.problem, seed=0)
        >>> obs, info = env.reset(seed=0)
        >>> for _ in range(100):
        ...     obs, rating, terminated, truncated, info = env.step(agent.act(obs))
        >>> terminated, sorted(info)
        (True, ['regret', 'regret_curve'])
    """

    metadata = METADATA
    simulator: TensorSimulator

    def __init__(
        self,
        *,
        shape: Shape | None = None,
        rank: int | None = None,
        tensor: ArrayLike | os.PathLike[str] | None = None,
        sigma: float = 0.5,
        horizon: int = 5000,
        render_mode: str | None = None,
    ) -> None:
        self._given: Tensor | None = None
        ends = 0.0, 0.0  # of a given tensor's entries
        if tensor is None:
            shape = DEFAULT_SHAPE if shape is None else shape
            rank = DEFAULT_RANK if rank is None else rank
        elif rank is not None:
            raise ValueError("pass rank, to draw a tensor, or your own tensor, not both")
        else:
            array = _checked_tensor(tensor)
            if shape is not None and checked_shape(shape) != array.shape:
                raise ValueError(f"shape is {shape}, but tensor has {array.shape}: leave shape out")
            shape, self._given = checked_shape(array.shape), DenseTensor.of(array)
            ends = array.min(), array.max()
        self.horizon = checks.integer("horizon", horizon, 1)
        self._sigma = checks.number("sigma", sigma)
        self.problem = TensorProblem(shape, sigma=sigma, rank=rank, horizon=horizon)
        self.render_mode = checked_mode(render_mode)

        n_users, self._n_items, n_times = self.problem.shape
        self.action_space = spaces.Discrete(self._n_items)
        self.observation_space = spaces.Dict(
            user=spaces.Discrete(n_users),
            time=spaces.Discrete(n_times),
            rating=sample_space(sample_limit(self._sigma, ends), 1),
        )
        self._remaining = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        check_reset_options(options)
        key, shape = subkey(*self._next_episode(seed, "tensor")), self.problem.shape
        rng = np.random.default_rng(subkey(key, _TENSOR) % 2**64)
        self.simulator = TensorSimulator(
            truth=self._given or Factors.drawn(shape, self.problem.rank or DEFAULT_RANK, rng),
            n_users=shape[0],
            n_times=shape[2],
            sigma=self._sigma,
            key=key,
            regret=Regret.over(self.horizon),
            indices=np.zeros((self.horizon, 3), np.int64),
            ratings=floats(self.horizon),
        )
        self.simulator.arrive()
        self._remaining = self.horizon
        return self._observe(0.0), {}

    @property
    def true_means(self) -> Floats:
        self._require_episode()
        shape = self.problem.shape
        return self.simulator.truth.at(np.indices(shape).reshape(3, -1).T.copy()).reshape(shape)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._remaining == 0:
            raise gym.error.ResetNeeded("the episode is over or has not begun: call reset()")
        rating = self.simulator.rate(checked_action(action, self._n_items, "item"))
        self._remaining -= 1
        over = self._remaining == 0
        return self._observe(rating), rating, over, False, self.finish() if over else {}

    def render(self) -> Any:
        """Show the mean rating of each item as text, or of each user and item as a picture.

        Past 200 users or items, neighbours share a cell of the picture.

        Returns:
            A string for `render_mode="ansi"`, 400 × 880 × 3 bytes for "rgb_array", or else None.
        """
        return render_tensor(self.render_mode, self.problem.shape, *self.history(), self.horizon)

    def finish(self) -> dict[str, Any]:
        """End the episode, and give its last `info`.

        :meta private:
        """
        self._remaining = 0
        return self.simulator.regret.info()

    def history(self) -> tuple[IntMatrix, Floats]:
        """What has been rated in this episode so far.

        Returns:
            A row of (user, item, time) for each round, and the ratings.
        """
        self._require_episode()
        rounds = self.simulator.regret.rounds
        return self.simulator.indices[:rounds].copy(), self.simulator.ratings[:rounds].copy()

    def _observe(self, rating: float) -> Observation:
        return {
            "user": self.simulator.user,
            "time": self.simulator.time,
            "rating": np.array((rating,)),
        }


def _checked_tensor(tensor: Any) -> Any:
    try:
        given = np.load(tensor) if isinstance(tensor, str | os.PathLike) else tensor
    except (OSError, EOFError, ValueError) as error:
        raise ValueError(f"tensor must be an array of numbers or a .npy file: {error}") from None
    return checks.array("tensor", given, dict.fromkeys(AXES), largest=MAX_SCALE, copy=False)
