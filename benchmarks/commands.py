"""The time and memory of each command on small and large studies, and what ``trimtab run`` adds to a trial.

    python benchmarks/commands.py [TRIALS ...]

Each figure is for a whole process, from its start. The studies are random searches over 10 floats.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SIZES = (50, 10_000, 100_000)
COMMANDS = ("best", "studies", "trials --top 10", "trials", "export", "export --json", "advise", "ask")
MOST_SECONDS_FOR_BEST = 0.5
FILL = """
import sys, trimtab as tt
tt.logging.set_verbosity(tt.logging.ERROR)
memory = tt.storage.InMemoryStorage()
study = tt.create_study(storage=memory, study_name="s", sampler=tt.samplers.RandomSampler(), seed=0)
study.optimize(lambda trial: sum(trial.suggest_float(f"x{i}", 0, 1) ** 2 for i in range(10)), int(sys.argv[2]))
tt.copy_study(from_study_name="s", from_storage=memory, to_storage=sys.argv[1])
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.cpu_seconds:6.2f} s of CPU {self.megabytes:5.0f} MB"


def measure(*words: object, repeats: int = 1) -> Cost:
    costs = []
    for _ in range(repeats):
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "trimtab", *map(str, words)], stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"trimtab {words[0]} failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        costs.append(Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, peak))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def time_commands(folder: Path, trials: int) -> Cost:
    """Returns the cost of ``best``."""
    path, costs = folder / f"{trials}.db", {}
    subprocess.run([sys.executable, "-c", FILL, path, str(trials)], check=True)
    for line in COMMANDS:
        command, *options = line.split()
        costs[line] = measure(command, path, *options, repeats=7 if (line, trials) == ("best", SIZES[0]) else 1)
        print(f"{trials:7,} trials  {line:16} {costs[line]}", flush=True)
    return costs["best"]


def time_run(folder: Path) -> None:
    space = folder / "space.toml"
    space.write_text("[x]\nlow = 0.0\nhigh = 1.0\n")

    def run(name: str, trials: int, script: str) -> Cost:
        options = "--study", name, "--trials", trials, "--sampler", "random", "--quiet"
        return measure("run", space, *options, "--", "sh", "-c", f"{script}; echo $0", "{x}")

    few, many = run("few", 20, ":"), run("many", 220, ":")
    print(f"run, 20 trials of a shell's echo  {few}")
    print(f"run, each further trial           {(many.seconds - few.seconds) / 200 * 1e3:6.1f} ms")
    for megabytes in (20, 200):
        cost = run(f"log {megabytes}", 1, f"yes 'epoch 12, batch 345: loss 0.6789' | head -c {megabytes}000000; echo")
        print(f"run, a trial that prints {megabytes:3} MB   {cost}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        best = {trials: time_commands(Path(temporary), trials) for trials in map(int, sys.argv[1:] or SIZES)}
        time_run(Path(temporary))
    if SIZES[0] in best:
        met = best[SIZES[0]].seconds < MOST_SECONDS_FOR_BEST
        print(f"Target of {MOST_SECONDS_FOR_BEST} s for best on a small study: {'met' if met else 'MISSED'}")
        sys.exit(not met)
