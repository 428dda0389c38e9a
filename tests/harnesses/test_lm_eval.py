"""`advise --harness lm-eval`, against lm-evaluation-harness itself."""

import functools
import io
import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.harnesses.exam import write_task

pytest.importorskip("lm_eval")
pytestmark = pytest.mark.filterwarnings("ignore")  # lm-eval's own

ADVISE = "advise logs --harness lm-eval --bounds 0 1 --seed 0"
STRICT = f"{ADVISE} --where filter=strict"
SIZES = {"exam_long": 150, "exam_short": 20}


@pytest.fixture(autouse=True)
def exam(tmp_path, monkeypatch):
    """The dummy model `m7` gets seven questions in ten right, and one more in capitals."""
    import datasets
    from lm_eval.models.dummy import DummyLM
    from lm_eval.tasks import TaskManager

    def create(cls, arguments, *_):
        model = cls()
        model.skill = int(str(arguments.get("pretrained", "m5"))[1])
        return model

    def generate(self, requests, **_):
        digits = [int(request.args[0].split()[-1]) % 10 for request in requests]
        return ["yes" if x < self.skill else "YES" if x == self.skill else "no" for x in digits]

    monkeypatch.setattr(DummyLM, "create_from_arg_obj", classmethod(create))
    monkeypatch.setattr(DummyLM, "generate_until", generate)
    # These take seconds: the index of its own thousands of tasks, and `pip list`.
    only_ours = functools.partialmethod(TaskManager.__init__, include_defaults=False)
    monkeypatch.setattr(TaskManager, "__init__", only_ours)
    monkeypatch.setattr("lm_eval.evaluator.add_env_info", lambda results: None)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    datasets.disable_progress_bars()
    monkeypatch.chdir(tmp_path)
    Path("tasks").mkdir()
    for name, size in SIZES.items():
        write_task(name, size)
    Path("tasks/exam.yaml").write_text(json.dumps({"group": "exam", "task": list(SIZES)}))


def launch(words):
    """As `lm-eval` would, but without a new process, which takes seconds to start."""
    from lm_eval.__main__ import cli_evaluate

    with pytest.MonkeyPatch.context() as patch:
        said = io.StringIO()
        patch.setattr(sys, "argv", list(words))
        patch.setattr(sys, "stdout", said)
        patch.setattr(sys, "stderr", said)
        cli_evaluate()


def base(model, tasks="exam"):
    return f"lm-eval run --model dummy --model_args {model} --include_path tasks --tasks {tasks}"


def run(model, options="", tasks="exam", folder="logs"):
    line = f"{base(f'pretrained={model}', tasks)} --log_samples --output_path {folder} {options}"
    launch(shlex.split(line))


def command(tasks="exam", more=""):
    return f"--command {shlex.quote(base('pretrained={arm}', tasks) + more)}"


def means(advice):
    return {row["arm"]: pytest.approx(row["mean"]) for row in advice["estimates"]}


def test_from_no_log_to_a_certificate(until_done):
    Path("models.txt").write_text("m8/a b$(c)\nm5\n")
    advice, commands = until_done(f"{STRICT} --top 1 --arms models.txt {command()}", launch)
    assert (advice["answer"], advice["certified"]) == (["m8/a b$(c)"], True)
    assert advice["examples"] == 170
    assert 64 < advice["calls"] < 340
    for words in commands:
        assert all(ids == sorted(ids) for ids in json.loads(words[-1]).values())


def test_a_gate_exits_by_its_verdict(cli, until_done):
    run("m6")
    for name, status in ("m6-new", 0), ("m2", 1):
        line = f"{STRICT} --no-worse-than m6 --margin 0.1 --arms new.txt {command()}"
        assert "--samples" in cli(f"{line} --exit-code --script", {"new.txt": name}, status=3)
        until_done(line, launch)
        assert cli(f"{line} --exit-code --script", status=status) == ""


def test_the_first_score_stands_though_a_later_run_was_in_another_time_zone(cli):
    run("m3", tasks="exam_short")
    run("m3", tasks="exam_short", folder="west")
    for path in Path("west").rglob("*.json*"):
        text = path.read_text().replace('"exact_match": 0.0', '"exact_match": 1.0')
        Path("logs", path.name.replace("_20", "_19", 1)).write_text(text)
    advice = cli(f"{STRICT} --above 0.5 --json")
    assert means(advice) == {"m3": 0.3}
    assert "14 of the samples got another score" in " ".join(advice["notes"])


def test_filters_and_subtasks_give_lm_evals_own_figures(cli):
    write_task("exam_short", 4)
    run("m3")
    [path] = Path("logs").rglob("results_*.json")
    own = json.loads(path.read_text())["results"]
    line = f"{ADVISE} --above 0.2 --json"
    assert "several metrics" in cli(line, fails=True)
    assert "no metric 'acc'" in cli(f"{line} --metric acc", fails=True)
    for metric in ("exact_match,strict", "exact_match,loose"):
        long, short = own["exam_long"][metric], own["exam_short"][metric]
        assert means(cli(f"{line} --metric {metric}")) == {"m3": (150 * long + 4 * short) / 154}
        grouped = cli(f"{line} --metric {metric} --group-column task")
        assert means(grouped) == {"m3": (long + short) / 2}
    [samples] = Path("logs").rglob("samples_exam_short*")
    assert means(cli(f"{line} --where filter=strict".replace("logs", str(samples)))) == {"m3": 0.75}


def test_a_subtask_with_no_cell_is_not_scored_in_full(cli):
    run("m5", "--limit 3")
    run("m6", "--limit 3")
    [entry] = cli(f"{STRICT} --top 1 --next 1 --json")["launches"]
    run(entry["arm"], shlex.join(entry["command"]))
    assert cli(f"{STRICT} --top 1 --json")["calls"] == 13


def test_rows_that_lm_eval_mislabelled_are_refused(cli):
    run("m5", """--samples '{"exam_short": [9, 2]}'""", tasks="exam_short")
    [path] = Path("logs").rglob("samples_*")
    row = json.loads(path.read_text().splitlines()[0])
    assert (row["doc_id"], row["doc"]["text"]) == (9, "Question 2")
    assert "not sorted" in cli(f"{STRICT} --above 0.5", fails=True)


def test_rows_of_several_processes_are_in_order():
    from combandits.io.harnesses.lm_eval_logs import _is_in_order

    assert _is_in_order([1, 5, 9, 3, 7])
    assert not _is_in_order([1, 3, 9, 5, 7])


def test_logs_that_do_not_go_together_are_refused(cli):
    def error_with(folder, model="m6", tasks="exam_short", options=""):
        run(model, f"--limit 2 {options}", tasks, folder)
        return cli(f"{STRICT} {folder} --top 1", fails=True)

    run("m5", "--limit 2", "exam_short")
    assert "different tasks" in error_with("a", tasks="exam_long")
    assert "different revision" in error_with("b", model="m5,revision=step2")
    assert "its shots is 0" in error_with("c", options="--num_fewshot 1")
    write_task("exam_short", 20, metadata={"version": 2})
    assert "its version is 1" in error_with("d")
    write_task("exam_short", 20, word="Item")
    assert "versions of the dataset" in error_with("e")
    next(Path("logs").rglob("samples_*")).unlink()
    assert "--log_samples" in cli(f"{STRICT} --top 1", fails=True)


def test_a_metric_must_be_a_mean_and_point_the_right_way(cli):
    for folder, cause in ("median", "is no mean"), ("mean", "pass --minimize"):
        entry = {"metric": "exact_match", "aggregation": folder, "higher_is_better": False}
        write_task("exam_short", 20, metric_list=[entry])
        run("m5", tasks="exam_short", folder=folder)
        assert cause in cli(f"{STRICT} --above 0.5".replace("logs", folder), fails=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (command(more=" --limit 5"), "leave --limit out"),
        (command(more=" --colour"), "lm-eval refuses"),
        (command("quiz"), "Tasks not found: quiz"),
        (command().replace("{arm}", "m5"), "needs {arm} once"),
        (command(), "would not read 'm5,trust_remote_code=True'"),
    ],
)
def test_a_bad_command_is_refused(cli, options, cause):
    arms = {"arms.csv": 'arm\nm6\n"m5,trust_remote_code=True"\n'}
    assert cause in cli(f"{ADVISE} --top 1 --arms arms.csv {options}", arms, fails=True)
