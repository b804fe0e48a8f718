"""The report at 10,000 trials, and the dashboard at 100,000, both with 10 parameters.

    python benchmarks/pages.py

The report's time is that of a new process, from its start to the written file. The dashboard's first view lasts from
opening a study on a server that has read nothing yet, until Chromium has drawn the answer and the history plot.
A new trial is timed from when it is stored until the page shows it. Needs Chromium and Playwright.
"""

import math
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import Page, sync_playwright

import trimtab as tt

REPORT_TRIALS, DASHBOARD_TRIALS, NEW_TRIALS = 10_000, 100_000, 8
REPORT = "import sys, trimtab; trimtab.load_study(storage=sys.argv[1]).save_report(sys.argv[2])"
DASHBOARD = "import sys, trimtab.dashboard; trimtab.dashboard.serve(sys.argv[1], port=0)"
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def objective(trial: Any) -> float:
    loss = math.log10(trial.suggest_float("rate", 1e-5, 1, log=True) * 1e3) ** 2 / 4
    if trial.suggest_categorical("optimiser", ["adam", "sgd", "rmsprop"]) == "sgd":
        loss += trial.suggest_float("momentum", 0, 1)
    loss += 1 / trial.suggest_int("layers", 1, 12)
    loss += sum((trial.suggest_float(f"x{i}", 0, 1) - 0.3) ** 2 / (i + 1) for i in range(6))
    return math.nan if trial.number % 50 == 49 else loss


def stored(folder: Path, trials: int) -> str:
    memory, path = tt.storage.InMemoryStorage(), str(folder / f"{trials}.db")
    study = tt.create_study(storage=memory, study_name="s", sampler=tt.samplers.RandomSampler(seed=0))
    study.optimize(objective, trials)
    tt.copy_study(from_study_name="s", from_storage=memory, to_storage=path)
    return path


def shown(what: str, figure: float, unit: str, most: float | None = None) -> bool:
    verdict = "" if most is None else f"  under {most}: {'met' if figure < most else 'MISSED'}"
    print(f"{what:58} {figure:6.2f} {unit:2}{verdict}", flush=True)
    return most is None or figure < most


def report(folder: Path, trials: int) -> bool:
    path, file = stored(folder, trials), folder / "report.html"
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", REPORT, path, file], check=True)
    is_quick = shown(f"Report of {trials:,} trials", time.perf_counter() - began, "s", 5)
    shown("  processor time", sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used, "s")
    return shown("  size", file.stat().st_size / 1e6, "MB", 15) and is_quick


def processor_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def slowest_news(page: Page, study: tt.Study) -> float:
    waits = []
    for index in range(NEW_TRIALS):
        time.sleep(0.13 * index)  # so that trials end at all points between two of the page's looks
        trial = study.ask()
        objective(trial)
        study.tell(trial, value := study.best_value * 0.9)
        began = time.perf_counter()
        page.locator("main [data-live]").filter(has_text=f"{value:.6g}").wait_for()
        waits.append(time.perf_counter() - began)
    return max(waits)


def dashboard(folder: Path) -> bool:
    path = stored(folder, DASHBOARD_TRIALS)
    study = tt.load_study(storage=path)
    command = [sys.executable, "-c", DASHBOARD, path]
    with sync_playwright() as playwright, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if word.startswith("http"))
            page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
            page.set_viewport_size({"width": 1280, "height": 1400})  # the advice is in sight, and is kept up to date
            page.set_default_timeout(120_000)
            began, used = time.perf_counter(), processor_seconds()
            page.goto(f"{address}studies/1", wait_until="commit")
            page.locator(".card").first.wait_for()
            shown(f"Dashboard of {DASHBOARD_TRIALS:,} trials: the answer", time.perf_counter() - began, "s")
            page.locator("#history-0 .point").first.wait_for()
            met = [shown("  with the history plot", time.perf_counter() - began, "s", 5)]
            shown("  processor time of the server and the browser", processor_seconds() - used, "s")
            met.append(
                shown(f"  slowest of {NEW_TRIALS} new trials, on the overview", slowest_news(page, study), "s", 2)
            )
            began = time.perf_counter()
            page.goto(f"{address}studies/1/trials?sort=value:0&order=asc&filter=layers>0")
            shown("  the table, filtered and sorted", time.perf_counter() - began, "s")
            met.append(shown(f"  slowest of {NEW_TRIALS} new trials, in that table", slowest_news(page, study), "s", 2))
            shown("  the server's memory", psutil.Process(server.pid).memory_info().rss / 1e6, "MB")
        finally:
            server.kill()
    return all(met)


if __name__ == "__main__":
    tt.logging.set_verbosity(tt.logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not all([report(Path(temporary), REPORT_TRIALS), dashboard(Path(temporary))]))
