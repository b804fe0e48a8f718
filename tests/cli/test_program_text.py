"""What goes to a program, and what is read from it."""

import math
import random

import pytest

from trimtab.cli.output_lines import OutputLines
from trimtab.cli.template import Template


def filled(words, **params):
    return Template(["p", *words], ["a", "b", "c.d"]).filled(params)[1:]


def read(output, metrics=(), pieces=1):
    reports = []
    lines = OutputLines(metrics, lambda value, step: reports.append((step, value)))
    cuts = sorted(random.Random(pieces).choices(range(len(output) + 1), k=pieces - 1))
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        lines.feed(output[start:end])
    lines.feed(b"\n")
    return lines.result, reports


def test_only_known_names_are_replaced_and_only_once():
    untouched = ["{}", "{0}", "{a!r}", "{a.real}", "{ a }", "{cxd}", "{print $1}", "$HOME", "%s"]
    assert filled(untouched, a=1) == untouched
    assert filled(["{a}", '{"k": {b}}', "{a}{b}"], a="{b} \\1", b=2) == ["{b} \\1", '{"k": 2}', "{b} \\12"]


@pytest.mark.parametrize(
    ("value", "text"), [(0.1 + 0.2, "0.30000000000000004"), (3, "3"), (True, "true"), ([8, "é"], '[8, "é"]'), ("", "")]
)
def test_values_as_text(value, text):
    assert filled(["{a}"], a=value) == [text]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--b", "{b}", "--a", "{a}"], ["--a", "1"]),
        (["--b={b}", "b={b}", "-b{b}", "x"], ["x"]),
        (["-v", "b={b}", "-v", "a={a}", "-e", "B={b}", "file"], ["-v", "a=1", "file"]),
        (["--set", "b={b}", "a={a}", "--set", "a={a}", "b={b}"], ["--set", "a=1", "--set", "a=1"]),
        (["--fast", "--set", "b={b}", "c={b}", "--fast", "--b={b}"], ["--fast", "--fast"]),
        (["--fast", "--b={b}", "b={b}"], ["--fast"]),
        (["{b}", "{a}"], ["", "1"]),
        (["--", "{b}", "-1", "{b}"], ["--", "", "-1", ""]),
        (["-c", "run {a} x={b}"], ["-c", "run 1 x="]),
        (["--both", "{a},{b}"], ["--both", "1,"]),
    ],
)
def test_an_inactive_parameter(words, expected):
    assert filled(words, a=1) == expected


@pytest.mark.parametrize(
    ("output", "metrics", "result"),
    [
        (b"1\n2\nDone in 3 s\n\n", [], 2),
        (b"\xff\xfe\x00\r\n -1.5E-3 \r\n", [], -0.0015),
        (b"10%\r100%\r.5", [], 0.5),
        (b"+Inf\n", [], math.inf),
        (b"loss 0.5\n1 2\n1_000\n[3]\n{'a': 1}\ntrue\n", [], None),
        (b'1\n{"loss": 2}\n{"message": "bye"}\n{}\n{broken}\n', [], {"loss": 2}),
        (b'{"loss": 2, "size": 9}\n{"seconds": 3}\n', ["loss"], {"loss": 2, "size": 9}),
        (b'{"los": 2}\n', ["loss"], {"los": 2}),
        (b'1\n{"step": 0, "loss": 2}\n', [], 1),
        (b'{"step": 0, "loss": 2}\n{"step": 1, "loss": 3}\n', [], 3),
        (b'{"step": 0, "loss": 2, "size": 9}\n', ["loss"], {"loss": 2, "size": 9}),
        (b'1\n{"a":' + b"[" * 5000 + b"}\n", [], 1),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_result_however_the_output_is_cut(output, metrics, result):
    for pieces in (1, 2, 5, 50):
        assert read(output, metrics, pieces)[0] == result


def test_reports():
    output = b"""
        {"step": 0, "loss": 9, "phase": "warm"}
        {"step": 1.0, "loss": 8, "rate": 0.1}
        {"step": 2, "rate": 0.1, "value": 7}
        {"step": -1, "loss": 6}
        {"step": "3", "loss": 5}
        {"step": 1e999, "loss": 4}
    """
    assert read(output, pieces=20)[1] == [(0, 9), (2, 7)]
    assert read(output, ["loss"], 20)[1] == [(0, 9), (1, 8), (2, 7)]


def test_the_end_of_an_endless_line_is_no_result():
    lines = OutputLines([], None)
    for piece in (b"1\n", b"x" * 2_000_000, b"2\n"):
        lines.feed(piece)
    assert lines.result == 1
