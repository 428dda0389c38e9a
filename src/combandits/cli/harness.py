"""`advise --harness`: a harness's logs as a table, and the advice as its next commands."""

import dataclasses
import json
import math
import os
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from combandits.cli.output import prints_to_stderr
from combandits.core import checks
from combandits.core.text_table import one_line
from combandits.experiments.advice import Advice
from combandits.io.harnesses.base import ARM, Harness, Run
from combandits.io.harnesses.cells import Cell, cells_of, check_alike, chosen_metric, ids_of
from combandits.io.harnesses.inspect_logs import Inspect
from combandits.io.harnesses.lm_eval_logs import LmEval
from combandits.io.measurements.lists import read_arms
from combandits.io.measurements.records import Id, Layout, Measurements
from combandits.io.seed_files import rename_reading
from combandits.io.tables.table import Table

_HARNESSES: dict[str, type[Harness]] = {"inspect": Inspect, "lm-eval": LmEval}
_TASK, _ID = "task", "id"  # the parts of an example's id, if there are several tasks
_MOST_FAILURES = 3  # runs in which one cell failed: asking again would loop for ever
_LONGEST_SELECTION = 60_000  # bytes of ids: Linux takes no argument of over 128 KiB


@dataclasses.dataclass(frozen=True)
class HarnessOptions:
    """The options that name a harness, and say how it is run."""

    name: str | None
    command: str | None
    failed_score: float | None
    as_script: bool

    def __post_init__(self) -> None:
        if self.name is None and (self.command or self.as_script or self.failed_score is not None):
            raise ValueError("--command, --script and --failed-score go with --harness")
        if self.as_script and not self.command:
            raise ValueError("--script needs --command, the harness's own command")
        if self.failed_score is not None and not math.isfinite(self.failed_score):
            raise ValueError(f"--failed-score must be a finite number, not {self.failed_score}")

    def logs_in(
        self, paths: Sequence[Path], layout: Layout, examples: str | None, *, minimize: bool
    ) -> "HarnessLogs | None":
        """None if no harness is named."""
        if self.name is None:
            for path in paths:
                if path.is_dir() or path.suffix == ".eval":
                    raise ValueError(
                        f"{path} is not a table. For a harness's logs, pass --harness inspect or "
                        "--harness lm-eval"
                    )
            return None
        return HarnessLogs(self, paths, layout, examples, minimize=minimize)


class HarnessLogs:
    """The logs in `paths`. New ones go to the first folder, which also keeps the seed.

    Attributes:
        data: the scores, as if read from a table that lists every example.
        layout: that table's.
        epochs: the calls that one score takes.
    """

    @prints_to_stderr()  # what a task prints as it loads must not become part of a script
    def __init__(
        self,
        options: HarnessOptions,
        paths: Sequence[Path],
        layout: Layout,
        examples: str | None,
        *,
        minimize: bool,
    ) -> None:
        name, command = checks.choice("--harness", options.name, _HARNESSES), options.command
        self._harness = harness = _HARNESSES[name](command)
        paths = [path for path in paths if path.suffix != ".seed"] or paths
        self._folder = _folder_for(paths, may_be_new=command is not None)
        runs = harness.read(paths)
        listed = [arm for (arm,) in read_arms(layout.arms, ("arm",))] if layout.arms else []
        arms = list(dict.fromkeys([*sorted(run.arm for run in runs), *listed]))
        if not runs and not (command and arms):
            raise ValueError(
                f"there is no log of {name} in {paths[0]} yet. For the first round, pass the "
                f"models as --arms FILE, and the harness's own command, with {ARM}, as --command"
            )
        tasks = harness.tasks_of_command(runs, arms[0]) if command else None
        check_alike(runs, tasks, may_mix=layout.group == _TASK)
        self._tasks = tasks or {task: own for run in runs for task, own in run.tasks.items()}

        wanted = None if layout.value == Layout().value else layout.value
        metric = chosen_metric(runs, wanted, _filter_in(layout))
        if metric is not None:
            harness.check_metric(metric, minimize=minimize)
        self._cells = cells_of(harness, runs, metric, options.failed_score)

        self.epochs = max(task.epochs for task in self._tasks.values())
        notes = self._notes()
        if examples is None:
            ids = [(task, x) for task in self._tasks for x in self._ids_of(task, runs, notes)]
        elif examples.isdecimal() and name == Inspect.name:
            raise ValueError("Inspect's ids do not count from 0: pass --command, or a file of them")
        else:
            ids = list(dict.fromkeys(cell[1:] for cell in self._cells.scores))
        columns = (_TASK, _ID) if len(self._tasks) > 1 else (_ID,)
        if examples is None:
            for column in {layout.group, layout.weight} - {None, *columns}:
                raise ValueError(
                    f"the logs name only each sample's {' and '.join(columns)}, not its {column}: "
                    f"pass --examples a table with the columns {','.join(columns)},{column}"
                )
        self.data = self._table(arms, ids, columns, notes)

        # Each metric has its own order. The first takes over that of the first round.
        unscored = f"{name}: {', '.join(sorted(self._tasks))}"
        reading = unscored if metric is None else f"{unscored}: {metric}"
        rename_reading(self.data.paths[0], unscored, reading)
        self.layout = dataclasses.replace(layout, example=columns, value=reading, where=())

    def _ids_of(self, task: str, runs: Sequence[Run], notes: list[str]) -> Collection[str]:
        return self._tasks[task].ids or ids_of(task, runs, notes)

    def _notes(self) -> list[str]:
        notes, cells = [], self._cells
        if self.epochs > 1:
            notes.append(
                f"each score stands for {self.epochs:,} epochs, and counts once all are in."
            )
        if cells.failures:
            cell, causes = next(iter(cells.failures.items()))
            notes.append(
                f"{len(cells.failures):,} of the samples failed, and count only once they are run "
                f"again or --failed-score is given. One is {_failure(cell, causes)}"
            )
        if cells.rescored:
            notes.append(
                f"{cells.rescored:,} of the samples got another score in a later run. The first "
                "stands. If a model has changed, give it a new name."
            )
        return notes

    def _table(
        self,
        arms: list[str],
        ids: list[tuple[str, str]],
        columns: tuple[str, ...],
        notes: list[str],
    ) -> Measurements:
        arm_of, example_of = ({x: place for place, x in enumerate(xs)} for xs in (arms, ids))
        scores = self._cells.scores
        for arm, task, name in scores:
            if (task, name) not in example_of:
                raise ValueError(
                    f"different versions of the dataset are mixed: {arm!r} was scored on the "
                    f"sample {name!r}, which {task} no longer has"
                )
        return Measurements(
            table=Table(self._folder),
            columns=("arm",),
            labels=[(arm,) for arm in arms],
            arms=np.array([arm_of[cell[0]] for cell in scores], np.int64),
            values=np.array(list(scores.values()), np.float64),
            rows=np.arange(len(scores)),
            example_columns=columns,
            ids=[name if len(columns) > 1 else name[1] for name in ids],
            examples=np.array([example_of[cell[1:]] for cell in scores], np.int64),
            notes=notes,
            kept_as=self._folder / "advise",
        )

    def report(self, advice: Advice, *, as_json: bool, as_script: bool) -> None:
        """Print the advice, with the harness's next launches in place of the cells."""
        launches = list(self._launches(advice.next))
        if as_json:
            listed = [{"arm": arm, "command": words} for arm, words in launches]
            print(json.dumps(advice.to_dict() | {"launches": listed}, allow_nan=False))
            return
        shown = sys.stderr if as_script else sys.stdout
        print(dataclasses.replace(advice, next=()), file=shown)
        if not launches:
            return
        heading = f"Next round (samples: {len(advice.next):,}, launches: {len(launches):,})"
        if as_script:
            print(heading, file=shown)
            lines = ["set -e", *(shlex.join(words) for _, words in launches)]
            sys.stdout.flush()  # a name must not be escaped, as it may be for display
            sys.stdout.buffer.write(os.fsencode("\n".join(lines) + "\n"))
        elif self._harness.words:
            print(f"{heading}:", *(shlex.join(words) for _, words in launches), sep="\n")
        else:
            print(f"{heading}. Add these options to each model's command:")
            for arm, words in launches:
                print(f"# {one_line(arm)}\n{shlex.join(words)}")

    def _launches(self, cells: Sequence[tuple[str, Id]]) -> Iterator[tuple[str, list[str]]]:
        """Each is an arm and its whole command or, if the user gave none, the options to add."""
        harness, tasks = self._harness, list(self._tasks)
        known = {task: set(own.ids) for task, own in self._tasks.items() if own.ids}
        parts: dict[tuple[str, int], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        sizes: Counter[str] = Counter()
        for arm, example in cells:
            task, name = (tasks[0], example) if isinstance(example, str) else example
            if task not in tasks or name not in known.get(task, (name,)):
                raise ValueError(f"--examples lists {example!r}, which the task does not have")
            causes = self._cells.failures.get((arm, task, name), ())
            if len(causes) >= _MOST_FAILURES:
                raise ValueError(
                    f"a sample has failed in {len(causes)} runs. Mend the cause and score it "
                    "yourself, or pass --failed-score 0, which then stands for every sample that "
                    f"failed at first. It is {_failure((arm, task, name), causes)}"
                )
            sizes[arm] += len(f"{task if len(tasks) > 1 else ''}:{name}".encode())
            parts[arm, sizes[arm] // _LONGEST_SELECTION][task].append(name)
        for (arm, _), selection in parts.items():
            words = harness.selecting(selection, tasks)
            if harness.words:
                words = [*harness.command_for(arm), *harness.logging_to(self._folder), *words]
            yield arm, words


def _failure(cell: Cell, causes: Sequence[str]) -> str:
    return f"{cell[0]!r} on {cell[2]!r} of {cell[1]}: {one_line(causes[-1])[:200]}"


def _folder_for(paths: Sequence[Path], *, may_be_new: bool) -> Path:
    if may_be_new and len(paths) == 1 and not paths[0].exists():
        paths[0].mkdir(parents=True)
    for path in paths:
        if not path.exists():
            raise ValueError(f"{path} does not exist. For a first round, pass --command and --arms")
    folders = [path for path in paths if path.is_dir()]
    if folders:
        return folders[0]
    return Path(os.path.commonpath([path.absolute().parent for path in paths]))


def _filter_in(layout: Layout) -> str | None:
    if [column for column, _ in layout.where] not in ([], ["filter"]):
        raise ValueError("with --harness, --where only chooses a filter, as in filter=strict-match")
    return dict(layout.where).get("filter")
