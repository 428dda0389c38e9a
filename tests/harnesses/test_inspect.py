"""`advise --harness inspect` and `InspectTask`, against Inspect itself."""

import contextlib
import io
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import combandits as cb
from combandits.oracles import TopK

inspect_ai = pytest.importorskip("inspect_ai")
pytestmark = pytest.mark.filterwarnings("ignore")  # Inspect's own

ADVISE = "advise logs --harness inspect --bounds 0 1 --seed 0"


@pytest.fixture(autouse=True)
def quiz(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("quiz.py"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    monkeypatch.setenv("INSPECT_EVAL_CTL_SERVER", "false")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def launch(words):
    """As `inspect` would, but without a new process, which takes seconds to start."""
    from inspect_ai._cli.eval import eval_command

    words = shlex.split(words) if isinstance(words, str) else words
    with contextlib.redirect_stdout(io.StringIO()):  # or it would pass for the next advice
        eval_command.main(words[2:], standalone_mode=False)


def command(text):
    return f"--command {shlex.quote(f'inspect eval {text}')}"


def means(advice):
    return {row["arm"]: pytest.approx(row["mean"]) for row in advice["estimates"]}


def test_from_no_log_to_a_certificate(cli, until_done):
    Path("models.txt").write_text("mockllm/9\nmockllm/2\n")
    line = f"{ADVISE} --top 1 --arms models.txt {command('quiz.py@quiz --model {arm} -T size=200')}"
    advice, commands = until_done(line, launch)
    assert (advice["answer"], advice["certified"], advice["examples"]) == (["mockllm/9"], True, 200)
    assert advice["calls"] == sum(len(words[-1].split(",")) for words in commands) < 200
    assert cli(f"{line} --script") == ""


@pytest.mark.skipif(os.name != "posix", reason="the script is for sh")
def test_a_gate_by_the_script_keeps_names_and_ids_as_text(cli):
    name = "mockllm/3 $(touch hit); 'x'"
    launch("inspect eval quiz.py@odd --model mockllm/8")
    Path("models.txt").write_text(f'arm\n"{name}"\n')
    line = f"{ADVISE} --arms models.txt {command('quiz.py@odd --model {arm}')} --exit-code"
    line += " --no-worse-than mockllm/8 --margin 0.1"
    script = cli(f"{line} --script", status=3)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-c", script], env=os.environ | {"PATH": path}, check=True)
    assert means(cli(f"{line} --json", status=1)) == {"mockllm/8": 0.8, name: 0.3}
    assert not Path("hit").exists()


def test_a_population_may_run_out_with_the_gate_undecided(cli, until_done):
    Path("models.txt").write_text("mockllm/5\nmockllm/5-copy\n")
    line = f"{ADVISE} --scope population --no-worse-than mockllm/5 --margin 0.01 --arms models.txt "
    line += command("quiz.py@quiz --model {arm} -T size=20 --epochs 2")
    advice, _ = until_done(line, launch)
    assert (advice["ran_out"], advice["certified"], advice["examples"]) == (True, False, 20)
    assert cli(f"{line} --exit-code --script", status=3) == ""


def test_a_list_of_examples_gives_groups_and_weights(cli):
    launch("inspect eval quiz.py@quiz --model mockllm/3 -T size=10")
    rows = "".join(f"{n},{'law' if n <= 2 else 'art'},{n}\n" for n in range(1, 11))
    line = f"{ADVISE} --above 0.2 --examples ids.csv --json"
    Path("ids.csv").write_text(f"id,subject,weight\n{rows}")
    assert means(cli(f"{line} --group-column subject")) == {"mockllm/3": (1 + 1 / 8) / 2}
    assert means(cli(f"{line} --weight-column weight")) == {"mockllm/3": 6 / 55}
    Path("ids.csv").write_text(f"id,subject,weight\n{rows.replace(',4', ',-4')}")
    assert "id,subject" in cli(f"{ADVISE} --above 0.2 --group-column subject", fails=True)
    assert "cannot be negative" in cli(f"{line} --weight-column weight", fails=True)


def test_each_odd_id_selects_its_own_sample_alone():
    from inspect_ai._eval.task.util import resolve_task_sample_ids, sample_id_filter
    from inspect_ai._util.samples import parse_sample_id

    from combandits.io.harnesses.inspect_logs import selectors
    from tests.harnesses.quiz import ODD_IDS

    for name in ODD_IDS:
        parsed = parse_sample_id(",".join(selectors({"odd": [name]}, ["odd"])))
        matcher = sample_id_filter(resolve_task_sample_ids("odd", parsed))
        assert list(filter(matcher.matches, ODD_IDS)) == [name]


def test_logs_alone_give_the_options_and_the_first_score_stands(cli):
    launch("inspect eval quiz.py@quiz --model mockllm/6,mockllm/5 --limit 10 --log-format json")
    shutil.copytree("logs", "logs/copy")
    advice = cli(f"{ADVISE} --top 1 --next 4 --json")
    assert (advice["calls"], advice["examples"], len(advice["next"])) == (20, 60, 4)
    assert "\n--sample-id " in cli(f"{ADVISE} --top 1")
    files = " ".join(shlex.quote(str(path)) for path in Path("logs").glob("*.json"))
    assert cli(f"{ADVISE} --top 1 --json".replace("logs", files))["calls"] == 20
    assert "--command" in cli(f"{ADVISE} --top 1 --script", fails=True)


@pytest.mark.parametrize(("reducer", "mean"), [("mean", 0.3), ("max", 0.5)])
def test_epochs_make_one_score_as_in_inspect(cli, reducer, mean):
    options = f"-T size=10 --epochs 3 --epochs-reducer {reducer}"
    launch(f"inspect eval quiz.py@quiz --model mockllm/3 {options}")
    advice = cli(
        f"{ADVISE} --above 0.2 --json {command(f'quiz.py@quiz --model {{arm}} {options}')}"
    )
    [log] = map(inspect_ai.log.read_eval_log, inspect_ai.log.list_eval_logs("logs"))
    assert log.results.scores[0].metrics["accuracy"].value == pytest.approx(mean)
    assert (means(advice), advice["examples"]) == ({"mockllm/3": mean}, 10)


def test_a_failed_sample_is_asked_for_again_but_not_for_ever(cli):
    Path("models.txt").write_text("mockllm/5\n")
    line = f"{ADVISE} --above 0.45 --arms models.txt --json "
    line += command("quiz.py@quiz --model {arm} -T size=10 -T broken=2")
    for wanted in (10, 1, 1):
        advice = cli(line)
        assert len(advice["next"]) == wanted
        launch(advice["launches"][0]["command"])
    assert "the sandbox died" in " ".join(advice["notes"])
    assert "failed in 3 runs" in cli(line, fails=True)
    assert means(cli(f"{line} --failed-score 0")) == {"mockllm/5": 0.4}


def test_a_failure_that_has_a_score_is_not_improved_by_running_it_again(cli):
    Path("flaky.py").write_text(
        "import os\nfrom inspect_ai import Task, task\nfrom quiz import answer, match, questions\n"
        "@task\ndef flaky():\n"
        "    broken = [] if os.path.exists('mended') else [0, 1]\n"
        "    return Task(questions(10), solver=answer(None, broken), scorer=match())\n"
    )
    launch("inspect eval flaky.py --model mockllm/5 --no-fail-on-error")
    Path("mended").touch()
    time.sleep(1)  # Inspect dates its logs to the second
    launch("inspect eval flaky.py --model mockllm/5 --sample-id 1,2")
    line = f"{ADVISE} --above 0.45 --json"
    advice = cli(f"{line} --failed-score 0")
    assert means(advice) == {"mockllm/5": 0.3}
    assert "2 of the samples got another score" in " ".join(advice["notes"])
    assert means(cli(line)) == {"mockllm/5": 0.5}


def test_no_epoch_stands_in_for_one_that_failed(cli):
    Path("flaky.py").write_text(
        "import os\nfrom inspect_ai import Task, task\nfrom inspect_ai.solver import solver\n"
        "from quiz import answer, match, questions\n"
        "@solver\ndef fails():\n    async def solve(state, generate):\n"
        "        assert state.epoch == 1 or state.sample_id != 5 or os.path.exists('mended')\n"
        "        return state\n    return solve\n"
        "@task\ndef flaky():\n"
        "    return Task(questions(5), solver=[fails(), answer()], scorer=match(), epochs=2)\n"
    )
    run = "inspect eval flaky.py --model mockllm/5 --no-fail-on-error"
    line = f"{ADVISE} --above 0.95 --json"
    launch(run)
    launch(f"{run} --sample-id 5")
    assert cli(line)["calls"] == 4
    Path("mended").touch()
    launch(f"{run} --sample-id 5")
    advice = cli(line)
    assert means(advice) == {"mockllm/5": 0.9}  # only the last sample's second epoch is wrong
    assert "another score" not in " ".join(advice["notes"])


def test_a_sample_that_gets_no_score_has_failed_unless_its_run_was_not_scored(cli):
    Path("shy.py").write_text(
        "from inspect_ai import Task, task\nfrom inspect_ai.scorer import Score, scorer\n"
        "from quiz import answer, questions\n"
        "@scorer(metrics=[])\ndef shy():\n    async def score(state, target):\n"
        "        return None if state.sample_id == 3 else Score(value=1)\n    return score\n"
        "@task\ndef quiz():\n    return Task(questions(4), solver=answer(), scorer=shy())\n"
    )
    run, line = "inspect eval shy.py --model mockllm/5", f"{ADVISE} --above 0.9 --json"
    launch(f"{run} --no-score --limit 2")
    launch(run)
    assert means(cli(f"{line} --failed-score 0")) == {"mockllm/5": 0.75}
    launch(f"{run} --sample-id 3")
    launch(f"{run} --sample-id 3")
    assert "failed in 3 runs" in cli(line, fails=True)


def test_several_tasks_are_groups_and_an_argument_may_be_the_arm(cli, until_done):
    Path("two.py").write_text(
        "from inspect_ai import Task, task\nfrom quiz import answer, match, questions\n"
        + "".join(
            f"@task\ndef {name}(skill):\n"
            f"    return Task(questions({size}), solver=answer(skill), scorer=match())\n"
            for name, size in [("short", 4), ("long", 10)]
        )
    )
    Path("skills.txt").write_text("2\n")
    line = f"{ADVISE} --above 0.3 --arms skills.txt "
    line += command("two.py --model mockllm/any -T skill={arm}")
    assert means(until_done(line, launch)[0]) == {"2": 4 / 14}
    assert means(cli(f"{line} --group-column task --json")) == {"2": (2 / 4 + 2 / 10) / 2}


def test_logs_that_do_not_go_together_are_refused(cli):
    def error_with(words, options=""):
        launch(f"inspect eval {words} --limit 2 --log-dir other")
        error = cli(f"{ADVISE} other --top 1 {options}", fails=True)
        shutil.rmtree("other")
        return error

    launch("inspect eval quiz.py@quiz --model mockllm/5 --limit 2")
    assert "different tasks" in error_with("quiz.py@odd --model mockllm/6")
    assert "number of samples is 60" in error_with("quiz.py@quiz --model mockllm/6 -T size=70")
    assert "different temperature" in error_with("quiz.py@quiz --model mockllm/5 --temperature 1")
    line = f"{ADVISE} --top 1 {command('quiz.py@graded_twice --model {arm}')}"
    assert "of a different task" in cli(line, fails=True)
    Path("edited.py").write_text(Path("quiz.py").read_text().replace('="Question"', '="Item"'))
    assert "versions of the dataset" in error_with("edited.py@quiz --model mockllm/6")
    assert "cannot be read" in cli(f"{ADVISE} quiz.py --top 1", fails=True)


def test_the_metric_must_be_there_and_be_one(cli):
    launch("inspect eval quiz.py@graded_twice --model mockllm/5")
    line = f"{ADVISE} --above 0.2"
    assert "several metrics" in cli(line, fails=True)
    assert "no metric 'f1'" in (error := cli(f"{line} --metric f1", fails=True))
    assert "includes match" in error
    assert means(cli(f"{line} --metric includes --json")) == {"mockllm/5": 0.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("quiz.py@quiz", "needs {arm} once"),
        ("quiz.py@quiz --model {arm} --limit 5", "leave --limit out"),
        ("quiz.py@quiz --model {arm} --colour", "Inspect refuses"),
        ("missing.py --model {arm}", "No inspect tasks"),
        ("quiz.py@quiz --model x/y -T skill={arm}", "would not read '1.10'"),
    ],
)
def test_a_bad_command_is_refused(cli, text, cause):
    line = f"{ADVISE} --top 1 --arms arms.txt {command(text)}"
    assert cause in cli(line, {"arms.txt": "1.10\n2\n"}, fails=True)


def mock(skill):
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def reply(messages, *_):
        is_right = int(messages[-1].text.split()[-1]) % 10 < skill
        output = ModelOutput.from_content("mock", "yes" if is_right else "no")
        output.usage = ModelUsage()
        return output

    return get_model("mockllm/model", custom_outputs=reply, memoize=False)


def test_identify_drives_a_task_over_models_even_from_threads():
    from tests.harnesses.quiz import match, questions

    models = {"weak": mock(2), "strong": mock(9)}
    quiz = cb.InspectTask(inspect_ai.Task(questions(200), scorer=match()), models=models)
    problem = cb.Problem(
        TopK(2, 1, labels=models), examples=quiz.examples, bounds=(0, 1), delta=0.05
    )
    with ThreadPoolExecutor(2) as pool:
        found = cb.identify(problem, quiz, batch_size=16, executor=pool, seed=0)
    assert (found.answer, found.certified, found.share < 0.5) == (("strong",), True, True)
    for name, example, score in found.measurements:
        assert score == ((int(example) - 1) % 10 < {"weak": 2, "strong": 9}[name])


def test_a_failed_sample_stops_identify_and_the_rest_of_its_batch_is_kept():
    options = {"task_args": {"size": 10, "broken": 2}}
    quiz = cb.InspectTask("quiz.py@quiz", **options)
    top = TopK(2, 1, labels=["mockllm/5", "mockllm/6"])
    problem = cb.Problem(top, examples=quiz.examples, bounds=(0, 1), delta=0.05)
    with pytest.raises(TypeError, match="the sandbox died") as caught:
        cb.identify(problem, quiz, batch_size=10)
    assert len(caught.value.measurements) == 9
    assert cb.InspectTask("quiz.py@quiz", failed_score=0, **options)("mockllm/5", "3") == 0
