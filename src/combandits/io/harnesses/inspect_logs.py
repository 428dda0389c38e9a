"""Inspect (https://inspect.aisi.org.uk), through its own log reader and option parser."""

import functools
import hashlib
import json
import math
import re
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from combandits.io.harnesses.base import (
    ARM,
    Attempt,
    Harness,
    Run,
    Selection,
    Task,
    check_arm_is_placed,
    refuse_options,
)
from combandits.io.tables.cells import is_number

_WORDS = ("C", "I", "P", "N", "yes", "no", "true", "false")  # that `value_to_float` converts
_LIMITS = ("message_limit", "token_limit", "turn_limit", "time_limit", "working_limit")
_TRANSPORT = re.compile("retries|timeout|connections|^cache|^batch$|headers|api_key|device")


class Inspect(Harness):
    """An arm is a model, or the value of a task's argument."""

    name, module = "inspect", "inspect_ai"
    _argument: str | None = None  # of the task, if that is what names the arm

    def _check_command(self, words: list[str]) -> None:
        self._options = options = _parsed(words)
        refuse_options(
            {f"--{name.replace('_', '-')}": options[name] for name in ("limit", "sample_id")}
            | {"--log-dir": any(word.startswith("--log-dir") for word in words)}
        )
        places: list[str | None] = [None] if options["model"] == ARM else []
        places += [key.removesuffix(f"={ARM}") for key in options["t"] if key.endswith(f"={ARM}")]
        check_arm_is_placed(words, places, f"--model {ARM}, or -T NAME={ARM}")
        self._argument = places[0] and places[0].replace("-", "_")

    def _arm_in(self, words: list[str]) -> str:
        options = _parsed(words)
        if self._argument:
            return str(_task_arguments(options)[self._argument])
        return str(options["model"].split(",")[0].strip())

    def read(self, paths: Sequence[Path]) -> list[Run]:
        from inspect_ai.log import list_eval_logs

        runs: list[Run] = []
        for path in paths:
            if path.is_dir():
                names = [info.name for info in list_eval_logs(str(path.absolute()))]
                files = [Path(name.removeprefix("file://")) for name in names]
            else:
                files = [path]
            runs += map(self._read_file, files)
        return runs

    def _read_file(self, path: Path) -> Run:
        from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries

        try:
            log = read_eval_log(path, header_only=True)
            samples = read_eval_log_sample_summaries(path)
            if log.invalidated:  # the summaries do not say which
                whole = read_eval_log(path).samples or []
                samples = [sample.summary() for sample in whole if sample.invalidation is None]
        except Exception as error:  # of zip files, JSON and pydantic
            raise ValueError(f"{path} cannot be read as a log of Inspect: {error}"[:400]) from None
        if log.eval.config.log_samples is False:
            raise ValueError(f"{path} holds no samples: run Inspect without --no-log-samples")
        return self.run_of(log.eval, samples, path)

    def run_of(self, spec: Any, samples: Sequence[Any], path: Path) -> Run:
        """From a log's `eval`, and the summaries of its samples."""
        if self._argument and self._argument not in spec.task_args:
            raise ValueError(f"{path} has no task argument {self._argument}, which names the arm")
        settings = spec.model_generate_config.model_dump(exclude_none=True) | spec.model_args
        settings = {key: value for key, value in settings.items() if not _TRANSPORT.search(key)}
        settings |= {"model": spec.model, "solver": (spec.solver, spec.solver_args)}
        settings |= {limit: getattr(spec.config, limit, None) for limit in _LIMITS}
        return Run(
            path=path,
            arm=str(spec.task_args[self._argument]) if self._argument else spec.model,
            started=datetime.fromisoformat(spec.created).timestamp(),
            settings={f"{key} on {spec.task}": value for key, value in settings.items()},
            tasks={spec.task: self._task(spec)},
            attempts=list(self._attempts(spec, samples)),
        )

    def _attempts(self, spec: Any, samples: Sequence[Any]) -> Iterator[Attempt]:
        for sample in samples:
            is_cut_off = "CancelledError" in sample.error if sample.error else not sample.completed
            if is_cut_off and not sample.scores:
                continue  # the run was stopped, which says nothing of this sample
            scores: dict[str, Any] = {}
            for scorer, score in (sample.scores or {}).items():
                if isinstance(score.value, Mapping):
                    scores |= {f"{scorer}.{key}": value for key, value in score.value.items()}
                else:
                    scores[scorer] = score.value
            # An arm's argument may reword the input, and shuffling the choices moves the target.
            parts = [] if self._argument else [_text_of(sample.input)]
            parts += [sorted(sample.choices)] if sample.choices else [sample.target]
            content = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
            key = sample.uuid or (spec.task_id, sample.epoch)
            yield Attempt(
                spec.task, str(sample.id), content, scores, key, sample.error, sample.epoch
            )

    def _task(self, spec: Any) -> Task:
        ids, size = list(map(str, spec.dataset.sample_ids or ())), spec.dataset.samples
        reducer, epochs = (spec.config.epochs_reducer or ["mean"])[0], spec.config.epochs or 1
        arguments = {key: x for key, x in spec.task_args.items() if key != self._argument}
        version = {"version": str(spec.task_version), "dataset": spec.dataset.name}
        version |= {"number of samples": size, "epochs": epochs}
        version |= {"epoch reducer": reducer if epochs > 1 else None}
        version |= {f"argument {key}": value for key, value in arguments.items()}
        is_a_start = spec.config.sample_id is None and len(ids) > 0
        return Task(
            version=version,
            size=size,
            ids=ids if len(ids) == size else None,
            is_numbered=is_a_start and ids == [str(place + 1) for place in range(len(ids))],
            epochs=epochs,
            reduce=functools.partial(_reduced, reducer if epochs > 1 else "mean"),
        )

    def tasks_of_command(self, runs: Sequence[Run], arm: str) -> dict[str, Task]:
        from inspect_ai import Epochs

        options = _parsed(self.command_for(arm))
        epochs, reducers = options["epochs"], options["epochs_reducer"]
        if epochs and reducers:
            epochs = Epochs(epochs, reducers.split(","))
        arguments = _task_arguments(options)
        return self.preview(list(options["tasks"]) or None, task_args=arguments, epochs=epochs)

    def preview(self, tasks: Any, **options: Any) -> dict[str, Task]:
        """Have Inspect load some tasks, and run no sample."""
        import inspect_ai

        options |= {"model": "mockllm/model", "display": "none", "ctl_server": False}
        with tempfile.TemporaryDirectory() as folder:
            try:
                logs = inspect_ai.eval(tasks, **options, run_samples=False, log_dir=folder)
            except Exception as error:  # of the user's own code, too
                cause = getattr(error, "message", None) or repr(error)
                raise ValueError(f"Inspect could not load the task: {cause}") from error
            if not logs:
                raise ValueError(f"Inspect found no task in {tasks!r}")
            return {log.eval.task: self._task(log.eval) for log in logs}

    def as_number(self, score: Any, metric: str) -> float | None:
        from inspect_ai.scorer import value_to_float

        if score is None or (isinstance(score, float) and math.isnan(score)):
            return None
        is_word = isinstance(score, str) and (score in _WORDS or score.lower() in _WORDS)
        if not (is_word or isinstance(score, int | float) or is_number(str(score))):
            # Inspect would count it as 0.
            raise ValueError(f"the scorer {metric} gave {score!r}, which is no number or grade")
        return float(value_to_float()(score))

    def selecting(self, selection: Selection, tasks: Sequence[str]) -> list[str]:
        return ["--sample-id", ",".join(selectors(selection, tasks))]

    def logging_to(self, folder: Path) -> list[str]:
        # By default one failed sample would cancel the rest of the round.
        goes_on = ["--no-fail-on-error"] if self._options["fail_on_error"] is None else []
        return ["--log-dir", str(folder), *goes_on]


def selectors(selection: Selection, tasks: Sequence[str]) -> list[str]:
    """Inspect reads each as a pattern, after splitting at commas and taking off a task's name."""
    patterns = []
    for task, ids in selection.items():
        for name in ids:
            pattern = re.sub(r"[*?\[]", r"[\g<0>]", name)
            pattern = "".join(x if x.isprintable() and x != "," else "?" for x in pattern)
            pattern = re.sub("^ | $", "[ ]", pattern)
            needs_task = len(tasks) > 1 or pattern.lower().startswith(f"{task.lower()}:")
            patterns.append(f"{task}:{pattern}" if needs_task else pattern)
    return patterns


def _parsed(words: list[str]) -> dict[str, Any]:
    from inspect_ai._cli.eval import eval_command

    if "eval" not in words:
        raise ValueError(f"--command must be like 'inspect eval task.py --model {ARM}'")
    try:
        return dict(eval_command.make_context("eval", words[words.index("eval") + 1 :]).params)
    except Exception as error:  # of its own copy of Click
        raise ValueError(f"Inspect refuses --command: {error}") from None


def _task_arguments(options: dict[str, Any]) -> dict[str, Any]:
    from inspect_ai._cli.util import parse_cli_config

    try:
        return dict(parse_cli_config(options["t"], options["task_config"]))
    except Exception as error:  # of YAML
        raise ValueError(f"Inspect refuses the task's arguments: {error}") from None


def _text_of(given: Any) -> Any:
    """Messages get new ids in every run."""
    return given if isinstance(given, str) else [message.text for message in given]


def _reduced(name: str, values: list[float]) -> float:
    from inspect_ai.scorer import Score
    from inspect_ai.scorer._reducer import create_reducers

    if name == "mean":
        return statistics.mean(values)
    try:
        [reducer] = create_reducers(name)
    except LookupError:
        raise ValueError(
            f"the epochs are reduced by {name}, which is not one of Inspect's own: pass --command, "
            "so that the task is loaded"
        ) from None
    return float(reducer([Score(value=value) for value in values]).as_float())
