"""The commands and their options."""

import argparse
import difflib
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

from trimtab import __version__
from trimtab.logging import printable

SAMPLERS = {
    "auto": "AutoSampler",
    "gp": "GPSampler",
    "tpe": "TPESampler",
    "forest": "ForestSampler",
    "boosting": "BoostingSampler",
    "cmaes": "CmaEsSampler",
    "genetic": "GeneticSampler",
    "nsga2": "NSGAIISampler",
    "pso": "PSOSampler",
    "qmc": "QMCSampler",
    "random": "RandomSampler",
    "grid": "BruteForceSampler",
}
PRUNERS = {
    "auto": "AutoPruner",
    "median": "MedianPruner",
    "halving": "SuccessiveHalvingPruner",
    "hyperband": "HyperbandPruner",
    "none": "NopPruner",
}
_STATES = ("complete", "pruned", "fail", "running", "waiting")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_STORAGE = "an SQLite file, or a postgresql:// URL"

_RUN_HELP = """\
example:
  trimtab run space.toml --storage runs.db --trials 50 --jobs 4 -- ./train --rate {rate}

space.toml has one table a parameter:
  [rate]
  low = 1e-4
  high = 0.1
  log = true

The program runs without a shell, with each {name} replaced by that parameter's value.
Its result is the last line of its output that is a number or a JSON object of metrics.
A line such as {"step": 3, "loss": 0.41} is a report, by which poor trials are ended early.
Run the same command again to resume."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)  # argparse's own misses -1e-3

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)}\nTry '{self.prog} --help'.\n")


def parse(argv: list[str]) -> argparse.Namespace:
    """The result's `handler` names a function of this package. Help and mistakes raise SystemExit."""
    top, commands = _parsers()
    if argv[:1] == ["help"]:
        argv = [*argv[1:2], "--help"]
    if not argv or argv[0].startswith("-"):
        top.parse_args(argv[:1])
        top.exit(2, top.format_help())
    name, *rest = argv
    if name not in commands:
        top.error(f"there is no command {name!r}.{_hint(name, commands)}")
    parser, program = commands[name], []
    if name == "run" and "--" in rest:
        rest, program = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
    arguments, unknown = parser.parse_known_intermixed_args(rest)
    if name == "run" and not program:
        parser.error("give the program after --, as in: trimtab run space.toml -- ./train --rate {rate}")
    if unknown:
        word = unknown[0].partition("=")[0]
        parser.error(f"unrecognized argument {word!r}.{_hint(word, parser._option_string_actions)}")
    arguments.program = program
    return arguments


def _hint(word: str, known: Iterable[str]) -> str:
    """Only for a near miss: an unknown word here is often no typo."""
    return "".join(f" Did you mean {match!r}?" for match in difflib.get_close_matches(word, list(known), n=1))


def _whole(least: int, most: float = float("inf")) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not re.fullmatch(r"-?\d+", text) or not least <= int(text) <= most:
            end = "up" if most == float("inf") else f"to {most}"
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} {end}, not {text!r}")
        return int(text)

    return convert


def _jobs(text: str) -> int:
    return -1 if text == "-1" else _whole(1)(text)


def _state(text: str) -> str:
    """Summaries say "failed"."""
    return "fail" if text.lower() == "failed" else text.lower()


def _objective(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _duration(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smhd]?)", text)
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"expected a time above 0, such as 90, 10m or 1.5h, not {text!r}")
    return float(match[1]) * _SECONDS[match[2]]


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    top = _Parser(
        prog="trimtab",
        description="Hyperparameter optimisation that needs few trials, and loses none.",
        epilog="'trimtab COMMAND --help' describes a command. New here? Try 'trimtab demo'.",
    )
    top.add_argument("--version", action="version", version=f"trimtab {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND")

    def command(handler: str, summary: str, *shared: Callable[[_Parser], None], **options: Any) -> _Parser:
        name = handler.partition(".")[2].replace("_", "-")
        parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", **options)
        parser.set_defaults(handler=handler)
        for add in shared:
            add(parser)
        return parser

    add = command("showing.demo", "tune a model on bundled data, as a first look", _json).add_argument
    add("--trials", type=_whole(1), metavar="N", help="how many trials to run")
    add("--storage", help="keep the study in this file, to try the other commands on")

    usage = "%(prog)s SPACE [options] -- PROGRAM [ARGUMENT ...]"
    command("running.run", "tune a program in any language", _study, _json, _run, usage=usage, epilog=_RUN_HELP)

    command("reading.studies", "list the studies in a storage", _storage, _json)
    command("reading.best", "show the best trial", _storage, _study, _json)

    add = command("reading.trials", "list the trials, or show one in full", _storage, _study, _json).add_argument
    add("number", nargs="?", type=_whole(0), metavar="NUMBER", help="the trial to show in full")
    add("--state", action="append", type=_state, choices=_STATES, help="only these trials; may be repeated")
    add("--top", type=_whole(1), metavar="N", help="only the N best, best first")
    add("--last", type=_whole(1), metavar="N", help="only the N latest")

    add = command("showing.advise", "say which ranges to widen, narrow or drop", _storage, _study, _json).add_argument
    add("--objective", type=_objective, default=0, help="of several objectives: its metric, or its index from 0")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the advised space, as a space file for run")

    add = command("showing.report", "write a report as one HTML file", _storage, _study, _json).add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("report.html"),
        metavar="FILE",
        help="or - for standard output; default: report.html",
    )

    add = command("showing.dashboard", "serve a live, read-only page to this machine", _storage, _json).add_argument
    add("--port", type=_whole(0, 65535), default=8080, help="default: 8080; 0 for any that is free")

    add = command("exporting.export", "write the trials as CSV or JSON", _storage, _study).add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--format", choices=("csv", "json"), help="default: JSON for a .json file, otherwise CSV")
    add("--json", dest="format", action="store_const", const="json", help="the same as --format json")

    add = command("writing.ask", "start a trial, and print its values", _storage, _study, _json, _settings).add_argument
    add("--space", type=Path, metavar="FILE", help="a space file; needed to create a study or to change its space")

    add = command("writing.tell", "finish a trial that ask started", _storage, _study, _json).add_argument
    add("number", type=_whole(0), metavar="NUMBER", help="the trial's number")
    add("values", nargs="*", default=[], metavar="VALUE", help="a number for each objective, or JSON metrics")
    add("--state", type=_state, choices=_STATES[:3], default="complete", help="pruned and fail take no value")

    add = command("writing.delete", "remove a study and all its trials", _storage, _study, _json).add_argument
    add("-y", "--yes", action="store_true", help="do not ask first")

    theirs = "Optuna's storage: a database URL, an SQLite file, or a journal file that ends in .log"
    for handler, summary, source, target in (
        ("optuna_studies.from_optuna", "copy a study from Optuna", theirs, _STORAGE),
        ("optuna_studies.to_optuna", "copy a study to Optuna", _STORAGE, theirs),
    ):
        add = command(handler, summary, _study, _json).add_argument
        add("source", metavar="SOURCE", help=source)
        add("target", metavar="TARGET", help=target)
        add("--as", dest="new_name", metavar="NAME", help="the copy's name; by default the same")
    return top, dict(commands.choices)


def _storage(parser: _Parser) -> None:
    parser.add_argument("storage", metavar="STORAGE", help=_STORAGE)


def _study(parser: _Parser) -> None:
    parser.add_argument("--study", "--study-name", metavar="NAME", help="needed only if the storage holds several")


def _json(parser: _Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _settings(parser: _Parser) -> None:
    add = parser.add_argument_group("the study's settings, which it remembers").add_argument
    add("--direction", action="append", choices=("minimize", "maximize"), help="repeat it for several objectives")
    add("--minimize", dest="direction", action="append_const", const="minimize", help="the default direction")
    add("--maximize", dest="direction", action="append_const", const="maximize", help="the other direction")
    add("--metric", action="append", metavar="NAME", help="the entry of a JSON result to optimise; one a direction")
    add("--sampler", choices=SAMPLERS, metavar="NAME", help=f"{', '.join(SAMPLERS)}; default: auto")
    add("--seed", type=_whole(0), metavar="N", help="makes the search repeatable")
    add("--allow-repeats", action=argparse.BooleanOptionalAction, help="whether a point may be tried twice")


def _run(parser: _Parser) -> None:
    add = parser.add_argument
    add("space", type=Path, metavar="SPACE", help="a TOML file of parameters")
    add("--storage", help=f"{_STORAGE}; default: SPACE with the ending .db")
    add("--output-dir", type=Path, metavar="FOLDER", help="for the trials' output; default: beside the storage")
    add("-q", "--quiet", action="store_true", help="log only what goes wrong")
    add("-v", "--verbose", action="store_true", help="log every trial")
    add = parser.add_argument_group("the search").add_argument
    add("-n", "--trials", type=_whole(0), metavar="N", help="run until the study holds N finished trials")
    add("--timeout", type=_duration, metavar="TIME", help="start no trial after this long, such as 90, 10m or 2h")
    add("-j", "--jobs", type=_jobs, default=1, metavar="N", help="trials at once; -1 for one a core")
    add("--pruner", choices=PRUNERS, metavar="NAME", help=f"{', '.join(PRUNERS)}; default: auto. It is remembered")
    add("--refine", action="store_true", help="move the ranges as results come in, within their limits")
    add("--deterministic", action="store_true", help="with --seed, make a parallel run repeatable")
    add = parser.add_argument_group("limits on each trial").add_argument
    add("--trial-timeout", type=_duration, metavar="TIME", help="end a trial after this long")
    add("--memory-limit", metavar="SIZE", help="end a trial that holds more than this, such as 8GB")
    add("--gpus-per-trial", type=float, metavar="N", help="GPUs for each trial, or a share such as 0.5")
    _settings(parser)
