"""Many runs of a harness as one table of scores."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from combandits.io.harnesses.base import Harness, Run, Task

Cell = tuple[str, str, str]  # an arm, a task, and the id of an example in it


@dataclass
class Cells:
    """The first score of each cell's epoch stands, so that running it again cannot improve it."""

    scores: dict[Cell, float] = field(default_factory=dict)
    failures: dict[Cell, list[str]] = field(default_factory=dict)  # of the others, one for each run
    rescored: int = 0  # cells that a later run scored differently


def check_alike(runs: Sequence[Run], tasks: Mapping[str, Task] | None, *, may_mix: bool) -> None:
    """Refuse runs that cannot be one table, or are not of the `tasks` of the user's command."""
    firsts: dict[Any, tuple[Any, Any]] = {}

    def first_other(key: Any, value: Any, source: Any) -> tuple[Any, Any] | None:
        first = firsts.setdefault(key, (value, source))
        return first if first[0] != value else None

    for name, task in (tasks or {}).items():
        firsts |= {("task", name, key): (x, "--command") for key, x in task.version.items()}
    for run in runs:
        names = ", ".join(sorted(run.tasks))[:200]
        if tasks is not None and not run.tasks.keys() <= tasks.keys():
            raise ValueError(
                f"{run.path} is of a different task, {names}, than --command, which runs "
                f"{', '.join(tasks)[:200]}: keep each task's logs in a folder of their own"
            )
        if tasks is None and not may_mix and (other := first_other("tasks", names, run.path)):
            raise ValueError(
                f"the logs are of different tasks: {other[1]} of {other[0]}, and {run.path} of "
                f"{names}. Pass one task's logs, or a --command that runs them all"
            )
        for name, task in run.tasks.items():
            for key, value in task.version.items():
                if other := first_other(("task", name, key), value, run.path):
                    raise ValueError(
                        f"different versions of the task {name} are mixed: its {key} is "
                        f"{other[0]!r} in {other[1]}, but {value!r} in {run.path}"
                    )
        for attempt in run.attempts:
            if other := first_other(("example", *attempt[:2]), attempt.content, run.path):
                raise ValueError(
                    f"different versions of the dataset are mixed: the sample {attempt.id!r} of "
                    f"{attempt.task} is not the same in {other[1]} and {run.path}. If it is "
                    "shuffled, give the samples ids or the shuffle a seed"
                )
    _check_settings(runs)


def _check_settings(runs: Sequence[Run]) -> None:
    """Their values are not shown, since one may be a key."""
    earlier: dict[tuple[str, frozenset[str]], Run] = {}
    for run in runs:
        first = earlier.setdefault((run.arm, frozenset(run.tasks)), run)
        for key in first.settings | run.settings:
            if first.settings.get(key) != run.settings.get(key):
                raise ValueError(
                    f"{first.path} and {run.path} ran {run.arm!r} with a different {key}, so they "
                    "are not one arm: leave one out or, to compare them, pass --arms and a "
                    "--command in which {arm} stands for what differs"
                )


def chosen_metric(runs: Sequence[Run], metric: str | None, filter_: str | None) -> str | None:
    """The one that fits, of those that the logs have. None if they have no score at all."""
    logged: dict[tuple[Path, str], set[str]] = defaultdict(set)
    for run in runs:
        for attempt in run.attempts:
            if attempt.scores:
                logged[run.path, attempt.task].update(attempt.scores)
    names = sorted(set().union(*logged.values()))
    fitting = [
        name
        for name in names
        if metric in (None, name, name.partition(",")[0])
        and filter_ in (None, name.partition(",")[2])
    ]
    if names and len(fitting) != 1:
        wanted = " with the filter ".join(repr(x) for x in (metric, filter_) if x)
        cause = "several metrics" if fitting else f"no metric {wanted}"
        raise ValueError(
            f"the logs have {cause}. Choose one of these with --metric: {'  '.join(names)}"
        )
    for (path, task), own in logged.items():
        if fitting[0] not in own:
            raise ValueError(
                f"{path} has no metric {fitting[0]!r} for {task}, only {'  '.join(sorted(own))}"
            )
    return fitting[0] if names else None


def cells_of(
    harness: Harness, runs: Sequence[Run], metric: str | None, failed_score: float | None
) -> Cells:
    """A cell has a score once it has one for each epoch, from any of its runs."""
    firsts: dict[Cell, dict[int, float]] = defaultdict(dict)  # by epoch
    rescored: set[Cell] = set()
    errors: dict[Cell, dict[Path, list[str]]] = defaultdict(dict)
    tasks, seen = {name: task for run in runs for name, task in run.tasks.items()}, set()
    for run in sorted(runs, key=lambda run: run.started):
        # A run may have been left to be scored later, and then none of its samples has failed.
        is_scored = any(attempt.scores or attempt.error for attempt in run.attempts)
        for attempt in run.attempts:
            cell = run.arm, attempt.task, attempt.id
            if (cell, attempt.key) in seen:  # a copied log, or one that goes on from another
                continue
            seen.add((cell, attempt.key))
            score = None
            if metric is not None and metric in attempt.scores:
                score = harness.as_number(attempt.scores[metric], metric)
            if score is None and is_scored:
                score = failed_score
            if score is None:
                errors[cell].setdefault(run.path, []).append(attempt.error or "it has no score")
            elif firsts[cell].setdefault(attempt.epoch, score) != score:
                rescored.add(cell)
    cells = Cells(rescored=len(rescored))
    for cell in firsts | errors:
        task, scores = tasks[cell[1]], firsts[cell]
        if len(scores) == task.epochs:
            cells.scores[cell] = task.reduce([scores[epoch] for epoch in sorted(scores)])
        elif errors[cell]:
            cells.failures[cell] = [causes[-1] for causes in errors[cell].values()]
    return cells


def ids_of(name: str, runs: Sequence[Run], notes: list[str]) -> Collection[str]:
    """All the ids of a task, from the logs alone."""
    logged = [run.tasks[name] for run in runs if name in run.tasks]
    for task in logged:
        if task.ids is not None:
            return task.ids
    seen = dict.fromkeys(x.id for run in runs for x in run.attempts if x.task == name)
    size = logged[0].size
    if len(seen) == size:
        return seen
    numbers = [str(place + 1) for place in range(size)]
    if any(task.is_numbered for task in logged) and seen.keys() <= set(numbers):
        notes.append(f"the ids of {name} are taken to go on to {size:,}. --command reads them all.")
        return numbers
    raise ValueError(
        f"the logs name only {len(seen):,} of the {size:,} samples of {name}: pass --command, so "
        "that the task is loaded, or list their ids with --examples FILE"
    )
