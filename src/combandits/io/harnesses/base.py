"""What is read from any harness, and what each must be able to do."""

import importlib.util
import shlex
import statistics
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

ARM = "{arm}"  # stands for each arm's name in the user's command

Selection = Mapping[str, Sequence[str]]  # the ids to score, by task


@dataclass(frozen=True)
class Task:
    """A task or a subtask. Two with one name must have the same `version`."""

    version: dict[str, Any]  # all that tells one edition from another
    size: int
    ids: Sequence[str] | None = None  # if all are known
    is_numbered: bool = False  # whether its first ids are 1, 2, 3, …
    epochs: int = 1
    reduce: Callable[[list[float]], float] = statistics.mean  # exact, so it keeps to the bounds


class Attempt(NamedTuple):
    """One epoch of one example."""

    task: str
    id: str
    content: str  # a hash of the example
    scores: Mapping[str, Any]  # by metric; empty if it failed
    key: Any  # the same in a copy of the log
    error: str | None = None
    epoch: int = 1


@dataclass(frozen=True)
class Run:
    """One launch of one model."""

    path: Path
    arm: str
    started: float  # in seconds since 1970
    settings: dict[str, Any]  # all that may change the arm's scores
    tasks: dict[str, Task]
    attempts: list[Attempt]


class Harness(ABC):
    """Reads a tool's logs, and completes the user's `command` for it, if there is one.

    Raises:
        ImportError: if the tool is not installed.
        ValueError: if the command cannot be completed.
    """

    name: ClassVar[str]  # also that of the extra
    module: ClassVar[str]

    def __init__(self, command: str | None = None) -> None:
        if importlib.util.find_spec(self.module) is None:
            raise ImportError(
                f"{self.module} is not installed: pip install 'combandits[{self.name}]'"
            )
        try:
            self.words = None if command is None else shlex.split(command)
        except ValueError as error:
            raise ValueError(f"--command cannot be split into words: {error}") from None
        if self.words is not None:
            self._check_command(self.words)

    @abstractmethod
    def _check_command(self, words: list[str]) -> None: ...

    @abstractmethod
    def _arm_in(self, words: list[str]) -> str:
        """The arm's name as the tool would read it from a command, and so log it."""

    @abstractmethod
    def read(self, paths: Sequence[Path]) -> list[Run]:
        """The runs in some files and folders."""

    @abstractmethod
    def tasks_of_command(self, runs: Sequence[Run], arm: str) -> dict[str, Task]:
        """The tasks that the command runs for an arm, with their ids."""

    @abstractmethod
    def as_number(self, score: Any, metric: str) -> float | None:
        """None for a sample that was left unscored."""

    @abstractmethod
    def selecting(self, selection: Selection, tasks: Sequence[str]) -> list[str]:
        """The options by which the tool scores these examples of `tasks`."""

    @abstractmethod
    def logging_to(self, folder: Path) -> list[str]:
        """The options by which it writes logs that can be read here."""

    def check_metric(self, metric: str, *, minimize: bool) -> None:  # noqa: B027
        """Refuse a metric that the logs read so far show to be unsuitable."""

    def command_for(self, arm: str) -> list[str]:
        assert self.words is not None
        words = [word.replace(ARM, arm) for word in self.words]
        try:
            is_kept = arm.isprintable() and self._arm_in(words) == arm
        except ValueError:
            is_kept = False
        if not is_kept:
            raise ValueError(
                f"{self.name} would not read {arm!r} as one name, as it gives a meaning to commas, "
                "numbers and the like: rename that arm"
            )
        return words


def refuse_options(given: Mapping[str, Any]) -> None:
    for option, value in given.items():
        if value:
            raise ValueError(
                f"leave {option} out of --command: advise says which samples to score, and where "
                "to log them"
            )


def check_arm_is_placed(words: list[str], places: Sequence[Any], examples: str) -> None:
    """`places` are those where the tool's own parser found `ARM` as a whole value."""
    if len(places) != 1 or sum(word.count(ARM) for word in words) != 1:
        raise ValueError(f"--command needs {ARM} once, as a whole value: {examples}")
