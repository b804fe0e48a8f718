"""What a search shows in a terminal, a notebook and a log file."""

import contextlib
import io
import logging
import os
import pty
import sys
import termios

import pytest
from support import bowl, program, random_study, run_program

import trimtab as tt
from trimtab.study import progress

SEARCH = """
    def objective(trial):
        time.sleep(0.01)
        return trial.suggest_float("x", 0, 1)

    tt.create_study(sampler=RANDOM, seed=0).optimize(objective, 30)
"""


@pytest.mark.parametrize("size", [(24, 80), (0, 0)], ids=["narrow", "size unknown"])
def test_a_terminal_gets_a_bar(size):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, size)
    shown = b""
    with program(SEARCH, stderr=theirs), contextlib.suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    for part in (b"100%|", b"/30 trials, best ", b" left", b"New best"):
        assert part in shown


def test_a_log_file_gets_plain_lines_for_new_bests_only():
    result = run_program(SEARCH)
    *bests, last = result.stderr.splitlines()
    assert result.stdout == ""
    assert 0 < len(bests) < 10
    assert all("New best" in line and "x=" in line for line in bests)
    assert "Ended after 30 trials" in last


def test_a_log_file_gets_a_status_now_and_then(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    random_study().optimize(bowl, 3)
    assert "2/3 trials" in capsys.readouterr().err


def test_a_notebook_gets_a_bar(monkeypatch):
    stream = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stderr", stream)
    random_study().optimize(bowl, 3)
    assert "100%|" in stream.getvalue()


def test_verbosity_is_obeyed(capsys):
    tt.logging.set_verbosity(tt.logging.WARNING)
    random_study().optimize(bowl, 9, show_progress_bar=True)
    assert capsys.readouterr().err == ""
    tt.logging.set_verbosity(tt.logging.DEBUG)
    random_study().optimize(bowl, 9)
    assert capsys.readouterr().err.count(" gave ") == 9


def test_failures_are_shown_a_few_times_and_cannot_drive_the_terminal(capsys):
    def objective(trial):
        raise ValueError("\x1b[2J")

    random_study().optimize(objective, 12, catch=ValueError)
    shown = capsys.readouterr().err
    assert shown.count("failed: ValueError") == 5
    assert "12 failed" in shown
    assert "\x1b" not in shown


def test_a_result_is_on_disk_before_it_is_shown(path):
    stored = []

    def look(*_):
        stored.append([trial.value for trial in tt.load_study(storage=path).trials])

    handler = logging.Handler()
    handler.emit = look
    study = random_study(storage=path)
    tt.logging.get_logger().addHandler(handler)
    try:
        study.optimize(lambda trial: 1.5, 1, callbacks=[look])
    finally:
        tt.logging.get_logger().removeHandler(handler)
    assert stored == [[1.5], [1.5]]


def test_a_space_that_was_exhausted_by_failures_is_not_to_be_widened(capsys):
    tt.minimize(lambda params: None, {"x": [1, 2]}, n_trials=5)
    last = next(line for line in capsys.readouterr().err.splitlines() if "exhausted" in line)
    assert "Every trial failed" in last
    assert "Widen" not in last
