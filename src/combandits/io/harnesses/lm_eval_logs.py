"""lm-evaluation-harness (https://github.com/EleutherAI/lm-evaluation-harness).

A run is a file `results_DATE.json`, and beside it a `samples_TASK_DATE.jsonl` for each subtask.
"""

import argparse
import contextlib
import io
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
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

_DATED = re.compile(r".*_\d{4}-\d\d-\d\dT[\d.-]+\.json")
_DATASET = ("dataset_path", "dataset_name", "dataset_kwargs", "test_split", "validation_split")
_PROMPT = ("doc_to_text", "description", "generation_kwargs")
_NAMING = ("peft", "delta", "pretrained", "model", "path", "engine")  # as lm-eval ranks them
_TRANSPORT = re.compile(
    "batch_size|device|parallel|concurrent|retries|timeout|memory|base_url|api_key|^(auth_)?token$"
)
_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


class LmEval(Harness):
    """An arm is the value of one of the model's arguments. A metric is `NAME,FILTER`."""

    name, module = "lm-eval", "lm_eval"

    def __init__(self, command: str | None = None) -> None:
        self._argument: str | None = None  # that names the arm, if lm-eval's own rule does not
        self._results: list[dict[str, Any]] = []
        super().__init__(command)

    def _check_command(self, words: list[str]) -> None:
        # lm-eval would take the braces for JSON.
        self._config = config = _parsed([word.replace(ARM, "<arm>") for word in words])
        names = "limit", "samples", "output_path"
        refuse_options({f"--{name}": getattr(config, name) for name in names})
        if config.cache_requests:  # it would reuse the prompts of the first round's samples
            raise ValueError("leave --cache_requests out of --command: it ignores --samples")
        places = [key for key, value in config.model_args.items() if value == "<arm>"]
        check_arm_is_placed(words, places, f"--model_args pretrained={ARM}, or model={ARM}")
        self._argument = places[0]

    def _arm_in(self, words: list[str]) -> str:
        return str(_parsed(words).model_args.get(self._argument))

    def read(self, paths: Sequence[Path]) -> list[Run]:
        from lm_eval.utils import get_file_datetime, get_file_task_name

        chosen: dict[Path, set[str]] = defaultdict(set)  # the subtasks of each run, or "" for all
        for path in paths:
            if path.is_dir():
                for file in sorted(path.rglob("*.json")):
                    if _DATED.fullmatch(file.name):
                        chosen[file].add("")
            elif path.suffix == ".jsonl":
                results = sorted(path.parent.glob(f"*_{get_file_datetime(path.name)}.json"))
                if not results:
                    raise ValueError(f"{path} needs the results_DATE.json of its run beside it")
                chosen[results[0]].add(get_file_task_name(path.name))
            else:
                chosen[path].add("")
        runs = []
        for path, tasks in chosen.items():
            try:
                runs.append(self._run(path, tasks))
            except (json.JSONDecodeError, UnicodeError, LookupError, TypeError) as error:
                raise ValueError(f"{path} cannot be read as a run of lm-eval: {error!r}") from None
        return runs

    def _run(self, path: Path, chosen: set[str]) -> Run:
        from lm_eval.utils import get_file_datetime, simple_parse_args_string

        results, date = json.loads(path.read_bytes()), get_file_datetime(path.stem)
        config, arguments = results["config"], results["config"]["model_args"] or {}
        if isinstance(arguments, str):
            arguments = simple_parse_args_string(arguments)
        if self._argument and self._argument not in arguments:
            raise ValueError(f"{path} has no model argument {self._argument}, which names the arm")
        # With none of these, lm-eval's own name for the model is new in every run.
        names = [arguments[key] for key in (self._argument, *_NAMING) if key in arguments]
        settings = {key: value for key, value in arguments.items() if not _TRANSPORT.search(key)}
        settings |= {"--model": config["model"], "gen_kwargs": config.get("gen_kwargs") or None}
        settings |= {key: results.get(key) for key in ("system_instruction", "chat_template_sha")}
        tasks, attempts = {}, list[Attempt]()
        for name, counts in results["n-samples"].items():
            if "" in chosen or name in chosen:
                own = results["configs"][name]
                version = {key: own.get(key) for key in _DATASET}
                version |= {"version": results["versions"][name], "shots": results["n-shot"][name]}
                tasks[name] = _task(counts["original"], version)
                for key in _PROMPT:
                    settings[f"{key} on {name}"] = _ADDRESS.sub("", str(own.get(key)))
                attempts += _attempts(path.with_name(f"samples_{name}_{date}.jsonl"), name)
        self._results.append(results)
        started = float(results["date"])  # the file's name has only its machine's local time
        return Run(path, str([*names, config["model"]][0]), started, settings, tasks, attempts)

    def tasks_of_command(self, runs: Sequence[Run], arm: str) -> dict[str, Task]:
        """Loading every dataset is slow, so a log of the same tasks serves in its place."""
        named = self._config.tasks
        named = set(named.split(",") if isinstance(named, str) else map(str, named))
        for run, results in zip(runs, self._results, strict=True):
            groups = results.get("group_subtasks", {})
            inner = {name for members in groups.values() for name in members}
            is_whole = len(run.tasks) == len(results["n-samples"])
            if is_whole and named == {*groups, *run.tasks} - inner:
                return run.tasks
        config = _parsed(self.command_for(arm))
        try:
            manager = config.process_tasks(config.metadata)
            tasks = manager.load(config.tasks)["tasks"]
            return {name: _task(len(task.eval_docs), {}) for name, task in tasks.items()}
        except Exception as error:  # of the datasets and the tasks' own code
            raise ValueError(f"lm-eval could not load the tasks: {error}") from error

    def check_metric(self, metric: str, *, minimize: bool) -> None:
        name = metric.partition(",")[0]
        for results in self._results:
            for task, config in results["configs"].items():
                for entry in config.get("metric_list") or ():
                    aggregation = entry.get("aggregation", "mean")
                    if entry["metric"] == name and aggregation not in ("mean", "nanmean"):
                        raise ValueError(f"{name} of {task} is no mean of the samples' scores")
                if results["higher_is_better"].get(task, {}).get(name) is False and not minimize:
                    raise ValueError(f"lm-eval says that a lower {name} is better: pass --minimize")

    def as_number(self, score: Any, metric: str) -> float | None:
        if not isinstance(score, int | float):
            raise ValueError(f"{metric} is no mean of the samples' scores: one has {score!r:.80}")
        return float(score) if score == score else None

    def selecting(self, selection: Selection, tasks: Sequence[str]) -> list[str]:
        # It scores all of a subtask that has no id here, and mislabels ids that are not sorted.
        ids = {task: sorted(map(int, selection.get(task) or ["0"])) for task in tasks}
        return ["--samples", json.dumps(ids, separators=(",", ":"))]

    def logging_to(self, folder: Path) -> list[str]:
        return ["--log_samples", "--output_path", str(folder)]


def _task(size: int, version: dict[str, Any]) -> Task:
    return Task(version | {"number of samples": size}, size, list(map(str, range(size))))


def _attempts(path: Path, task: str) -> Iterator[Attempt]:
    """Each filter repeats the rows."""
    if not path.exists():
        raise ValueError(f"{path} is missing: run lm-eval with --log_samples")
    scores: dict[int, dict[str, Any]] = defaultdict(dict)
    contents = {}
    with path.open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            own = {f"{metric},{row['filter']}": row[metric] for metric in row["metrics"]}
            scores[row["doc_id"]] |= own
            contents[row["doc_id"]] = row["doc_hash"]
    if not _is_in_order(list(scores)):
        raise ValueError(
            f"{path} was run with --samples that were not sorted, and lm-eval then gives its rows "
            "the wrong doc_id: leave this run out"
        )
    for doc_id, own in scores.items():
        yield Attempt(task, str(doc_id), contents[doc_id], own, path.name)


def _is_in_order(ids: list[int]) -> bool:
    """Several processes each take every n-th of the sorted ids, and log one after the other."""
    ordered = sorted(ids)
    n = 1 + sum(first > second for first, second in itertools.pairwise(ids))
    return ids == [name for rank in range(n) for name in ordered[rank::n]]


def _parsed(words: list[str]) -> Any:
    from lm_eval._cli.run import Run as RunCommand
    from lm_eval.config.evaluate_config import EvaluatorConfig

    starts = [
        place for place, word in enumerate(words) if Path(word).stem in ("lm-eval", "lm_eval")
    ]
    if not starts:
        raise ValueError(
            f"--command must be like 'lm-eval run --tasks NAME --model_args pretrained={ARM}'"
        )
    arguments, parser = words[starts[0] + 1 :], argparse.ArgumentParser()
    RunCommand(parser.add_subparsers(dest="command"))
    said = io.StringIO()
    try:
        with contextlib.redirect_stderr(said), contextlib.redirect_stdout(said):
            options = parser.parse_args(
                arguments if arguments[:1] == ["run"] else ["run", *arguments]
            )
            vars(options).pop("log_samples", None)  # or it would ask for a path
            return EvaluatorConfig.from_cli(options)
    except (SystemExit, ValueError) as error:
        cause = said.getvalue().rpartition("error: ")[2] if isinstance(error, SystemExit) else error
        raise ValueError(f"lm-eval refuses --command: {cause}") from None
