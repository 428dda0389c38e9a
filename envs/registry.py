"""The environments' ids."""

import re
from typing import Any

import gymnasium as gym

from combandits.core import checks

FAMILIES = ("TopK", "Matroid", "SpanningTree", "Matching", "Path")

SUMMARIES: dict[str, str] = {}  # of each registered id


def _register_both_settings(name: str, entry_point: str, goal: str) -> None:
    _register(f"CPE-{name}-v0", entry_point, f"{goal}, at fixed confidence")
    _register(
        f"CPE-{name}-FixedBudget-v0",
        entry_point,
        f"{goal}, under a fixed budget",
        kwargs={"fixed_budget": True},
    )


def _register(env_id: str, entry_point: str, summary: str, **options: Any) -> None:
    SUMMARIES[env_id] = summary
    gym.register(env_id, f"combandits.envs.{entry_point}", **options)


def register_environments() -> None:
    goals = ("k arms", "base of a matroid", "spanning tree", "matching", "path in a DAG")
    for family, goal in zip(FAMILIES, goals, strict=True):
        _register_both_settings(family, f"exploration.families:{family}Env", f"the best {goal}")
        _register(
            f"CPE-{family}-RL-v0",
            "learning:make_learning_env",
            f"the best {goal}, with features and rewards for RL",
            vector_entry_point="combandits.envs.training.vector:make_vector_env",
            kwargs={"family": family},
        )
    for name, goal in (
        ("Threshold", "the arms that reach a level"),
        ("Pareto", "the front of several objectives"),
        ("Linear", "the best of arms that have features"),
    ):
        _register_both_settings(name, f"exploration.{name.lower()}:{name}Env", goal)
    _register("CPE-v0", "exploration.env:ExplorationEnv", "any oracle's best set, or any question")
    _register(
        "CPE-Benchmark-v0",
        "exploration.benchmark:BenchmarkEnv",
        "the best rows of a table of real scores, or any question about it",
    )
    for family, goal in zip(FAMILIES, goals, strict=True):
        _register(
            f"Regret-{family}-v0",
            f"regret.families:{family}Env",
            f"earn the most with the best {goal}",
        )
        _register(
            f"Regret-{family}-RL-v0",
            "learning:make_learning_env",
            f"earn the most with the best {goal}, with features and rewards for RL",
            vector_entry_point="combandits.envs.training.vector:make_vector_env",
            kwargs={"family": family, "for_regret": True},
        )
    _register("Regret-v0", "regret.env:RegretEnv", "earn the most with any oracle's sets")
    _register("Tensor-Pairwise-v0", "tensors.env:TensorEnv", "an item for each user at each time")
    for name, summary in (
        ("Diverse", "slates from a fixed catalogue, with a bonus for diversity"),
        ("Wide", "slates from new, very wide items each round"),
        ("MovieLens", "slates of films for held-out users of your copy of MovieLens"),
    ):
        _register(f"LinComb-{name}-v0", f"slates.{name.lower()}:{name}Env", summary)


def make(env_id: str, **options: Any) -> gym.Env[Any, Any]:
    """`gym.make`, with a ValueError that suggests the nearest id."""
    if ":" not in env_id.removeprefix("combandits:") and env_id not in gym.registry:
        checks.choice("id", env_id.removeprefix("combandits:"), SUMMARIES)
    try:
        return gym.make(env_id, **options)
    except TypeError as error:
        if unknown := re.search(r"unexpected keyword argument ('\w+')", str(error)):
            raise TypeError(f"{env_id} takes no argument {unknown[1]}: leave it out") from error
        raise
