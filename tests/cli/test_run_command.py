import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cli_support import command_fixture, files  # noqa: F401
from support import distinct_points, is_gone, states, wait_until

import trimtab as tt


@pytest.fixture
def run(trimtab):
    """Tunes a shell script, which gets x as $1, over that many values from 0."""

    def run(script, options="", values=1):
        Path("space.toml").write_text(f"[x]\nlow = 0\nhigh = {values - 1}\n")
        return trimtab(f"run space.toml --storage runs.db --sampler grid {options} -- sh -c", script, "sh", "{x}")

    return run


def by_x():
    return {trial.params["x"]: trial for trial in tt.load_study(storage="runs.db").trials}


def pids():
    return [int(pid) for pid in Path("pids").read_text().split()]


def test_it_tunes_keeps_the_output_and_resumes(trimtab):
    Path("space.toml").write_text("[x]\nlow = 0\nhigh = 99\n")
    script = 'echo "trial $TRIMTAB_TRIAL" >&2; echo $(( ($1 - 30) * ($1 - 30) )); echo done'
    line = "run space.toml --seed 0 --json --trials {} -- sh -c"
    assert trimtab(line.format(5), script, "sh", "{x}").status == 0
    best = trimtab(line.format(12), script, "sh", "{x}").json
    assert trimtab(line.format(12), "exit 1", "sh", "{x}").json == best
    unbroken = tt.minimize(lambda p: (p["x"] - 30) ** 2, {"x": tt.Int(0, 99)}, n_trials=12, seed=0)
    trials = tt.load_study(storage="space.db").trials
    assert [(t.params, t.value) for t in trials] == [(t.params, t.value) for t in unbroken.trials]
    assert best["params"] == unbroken.best_params
    for trial in trials:
        assert Path(trial.user_attrs["output"], "stdout.txt").read_text() == f"{trial.value:.0f}\ndone\n"
        assert Path(trial.user_attrs["output"], "stderr.txt").read_text() == f"trial {trial.number}\n"


def test_refinement_leaves_the_range_but_not_the_limits(trimtab):
    Path("space.toml").write_text("[x]\nlow = 0\nhigh = 100\nlimits = [0, 300]\ndefault = 7")
    best = trimtab("run space.toml --trials 30 --refine --maximize --seed 0 --json -- echo {x}").json
    assert 100 < best["value"] <= 300
    assert trimtab("trials space.db 0 --json").json["value"] == 7


def test_the_manuals_example(trimtab):
    page = (Path(__file__).parents[2] / "docs/command-line.md").read_text()
    Path("space.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    Path("printed").write_text(re.search(r"```\n(Loading.*?)```", page, re.DOTALL)[1])
    Path("train").write_text("#!/bin/sh\ncat printed")
    Path("train").chmod(0o755)
    line = re.search(r"trimtab (run space.toml .*)", page)[1].replace("50 --jobs 4", "2 --metric loss --json")
    best = trimtab(line).json
    assert (best["value"], best["intermediate_values"]) == (0.45, {"1": 0.71, "2": 0.48})


def test_no_shell_sees_a_value(trimtab):
    choices = ["$(touch made); `touch made` > made", "two  words *", "'\"é", "{x}"]
    Path("space.toml").write_text(f"[x]\nchoices = {json.dumps(choices)}")
    program = ["sh", "-c", 'printf "%s\\n" "$TRIMTAB_PARAMS" "$@" 1', "sh", "{x}", "--", "--json"]
    assert trimtab("run space.toml --storage runs.db --study ../../up --", *program).status == 0
    assert set(by_x()) == set(choices)
    for choice, trial in by_x().items():
        params, *words = Path(trial.user_attrs["output"], "stdout.txt").read_text().splitlines()
        assert (json.loads(params), words) == ({"x": choice}, [choice, "--", "--json", "1"])
    assert not Path("made").exists()
    assert len(os.listdir("runs.db-output")) == 1


def test_jobs_run_at_the_same_time(run):
    script = "touch ready$1; until [ -e ready0 ] && [ -e ready1 ]; do sleep 0.02; done; echo $1"
    assert run(script, "--jobs 2 --trial-timeout 1m --maximize --json", values=2).json["value"] == 1
    assert states(tt.load_study(storage="runs.db")) == ["COMPLETE"] * 2


def test_failures_have_reasons_and_the_search_goes_on(run):
    script = """case $1 in
        0) echo 0; printf 'first\\n\\033[2Jout of disk\\n' >&2; exit 3;;
        1) echo 0; kill -SEGV $$;;
        2) echo finished;;
        3) echo nan;;
        4) head -c 300000 /dev/zero >&2; head -c 3000000 /dev/zero; echo; cat; printf 5;;
    esac"""
    ran = run(script, "--json", values=5)
    assert ran.json["value"] == 5
    assert "\x1b" not in ran.err
    trials = by_x()
    for x, reason in enumerate(["status 3: \x1b[2Jout of disk", "signal 11", "printed no line", "NaN"]):
        assert reason in trials[x].fail_reason
    assert "its last line is 'finished'" in trials[2].fail_reason
    assert "first" in trials[0].system_attrs["traceback"]
    assert Path(trials[4].user_attrs["output"], "stderr.txt").stat().st_size == 300_000


def test_it_exits_with_1_if_every_trial_fails(run):
    run("echo broken >&2; false", values=2).refused("Every trial failed", "status 1: broken")


def test_a_missing_metric_stops_it_at_once_and_costs_no_point(run):
    script = """echo '{"loss": '$1', "size": '$((9 - $1))'}'"""
    run(script, values=3).refused("['loss', 'size']", "--metric")
    assert states(tt.load_study(storage="runs.db")) == ["FAIL"]
    assert run(script, "--metric size --json", values=3).json["metrics"] == {"loss": 2, "size": 7}
    assert [trial.value for trial in by_x().values()].count(None) == 0


def test_several_objectives(run):
    script = """echo '{"a": '$1', "b": '$(($1 % 2))'}'"""
    front = run(script, "--metric a --minimize --metric b --maximize --json", values=4).json
    assert sorted(trial["values"] for trial in front) == [[0, 0], [1, 1]]


def test_a_poor_trial_is_asked_to_stop_and_then_ended(run):
    tt.create_study(storage="runs.db", pruner=tt.pruners.ThresholdPruner(upper=0.5))
    script = """trap 'echo tidying; echo 0' TERM; echo $$ >> pids
        echo '{"step": 0, "loss": 0}'; echo '{"step": 1, "loss": '$1'}'
        [ $1 = 0 ] && echo 0.25 && exit; while :; do sleep 0.1; done"""
    assert run(script, "--json", values=2).json["value"] == 0.25
    pruned = by_x()[1]
    assert (pruned.state.name, pruned.value, pruned.intermediate_values) == ("PRUNED", 1, {0: 0, 1: 1})
    assert "tidying" in Path(pruned.user_attrs["output"], "stdout.txt").read_text()
    assert all(map(is_gone, pids()))


def test_a_chosen_pruner_is_remembered(run):
    for options in ("--pruner median", ""):
        assert run("echo 1", f"--trials 1 {options}").status == 0
        assert tt.load_study(storage="runs.db").pruner == tt.pruners.MedianPruner()


def test_the_result_may_come_through_a_child_after_the_program_has_exited(run):
    assert run("echo 1; (sleep 0.1; echo 2; sleep 600) &", "--json").json["value"] == 2


def test_a_script_may_signal_its_own_group(run):
    assert run("trap '' TERM; kill 0; echo 1", "--json").json["number"] == 0


def test_limits_end_a_trial_and_its_children(run):
    script = """(sleep 600 >&- 2>&- & echo $! >> pids); echo began; case $1 in
        0) sleep 600 & echo $! >> pids; wait;;
        1) echo 1;;
    esac"""
    assert run(script, "--trial-timeout 2 --json", values=2).json["value"] == 1
    assert "longer than" in by_x()[0].fail_reason
    assert Path(by_x()[0].user_attrs["output"], "stdout.txt").read_text() == "began\n"
    assert len(pids()) == 3
    wait_until(lambda: all(map(is_gone, pids())))


def test_the_memory_limit(run):
    hog = f"'{sys.executable}' -S -c 'import time; held = b\"x\" * 200_000_000; time.sleep(60)'"
    run(hog, "--memory-limit 150MB").refused("over the memory_limit")


def test_what_a_trial_leaves_running_is_ended_before_the_next(run):
    script = """if [ $TRIMTAB_TRIAL = 0 ]; then (until [ -e next ]; do sleep 0.02; done; touch seen) >&- 2>&- &
        else touch next; sleep 0.3; fi; echo 1"""
    assert run(script, values=2).status == 0
    assert (Path("next").exists(), Path("seen").exists()) == (True, False)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_an_interrupted_search_leaves_no_process_and_resumes(run, stop, status):
    Path("space.toml").write_text("[x]\nlow = 0\nhigh = 2\n")
    script = '[ "$TRIMTAB_TRIAL" = 0 ] && echo 9 && exit; sleep 600 & echo $$ $! >> pids; wait'
    words = ["-m", "trimtab", "run", "space.toml", "--storage", "runs.db", "--jobs", "2", "--", "sh", "-c"]
    with subprocess.Popen([sys.executable, *words, script, "sh", "{x}"], stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: Path("pids").exists() and len(pids()) == 4)
            process.send_signal(stop)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == status
    wait_until(lambda: all(map(is_gone, pids())))
    assert run("echo 1", "--trials 3", values=3).status == 0
    complete = tt.load_study(storage="runs.db").get_trials(states=[tt.TrialState.COMPLETE])
    assert [trial.value for trial in complete] == [9, 1, 1]
    assert len(distinct_points(complete)) == 3


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("-- ./missing {rate}", "no such program"),
        ("-- train {rate}", "write ./train"),
        ("-- ./space.toml {rate}", "not executable"),
        ("-- A=1 ./train {rate}", "No shell"),
        ("-- ./train {rat}", "Did you mean {rate}?"),
        ("--memory-limit lots -- ./train {rate}", "'lots'"),
        ("--minimize --maximize -- ./train {rate}", "--metric"),
    ],
)
def test_a_mistake_is_found_before_anything_is_written(trimtab, rest, message):
    Path("space.toml").write_text("[rate]\nchoices = [1]")
    Path("train").touch(0o755)
    before = files()
    trimtab(f"run space.toml {rest}").refused(message)
    assert files() == before


def test_a_script_with_windows_line_endings_is_named(trimtab):
    Path("space.toml").write_text("[rate]\nchoices = [1, 2]")
    Path("train").write_bytes(b"#!/bin/sh\r\necho 1\r\n")
    Path("train").chmod(0o755)
    trimtab("run space.toml -- ./train {rate}").refused("Unix line endings")
