"""Where `StopOnPlateau()` ends a search of the suite's problems, and what that gives up.

    python benchmarks/plateau.py [--seeds 4]

Each study goes on to 200 trials after the stop, to show what would have come. A gain is more than 1% of the way from
the median of the first ten results to the best.
"""

import argparse
import json

import numpy as np
from suite import SHARED, load

import trimtab as tt
from trimtab.callbacks import StopOnPlateau

TRIALS, HORIZON = 200, 20


def outcome(task: str, sampler: tt.samplers.Sampler) -> tuple[int, bool, float]:
    """The trials until the stop, whether a gain came within the horizon, and the share of progress lost."""
    study = tt.create_study(sampler=sampler)
    study.optimize(load(task).objective, n_trials=TRIALS, callbacks=[StopOnPlateau()])
    stop = len(study.trials)
    study.optimize(load(task).objective, total_trials=max(TRIALS, stop + HORIZON))
    values = [trial.value for trial in study.trials]
    best, typical = np.minimum.accumulate(values), np.median(values[:10])
    then, soon, finally_ = (typical - best[count - 1] for count in (stop, stop + HORIZON, TRIALS))
    return stop, soon > 1.01 * then, 1 - then / finally_ if finally_ else 0.0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=4)
    seeds = parser.parse_args().seeds
    tt.logging.set_verbosity(tt.logging.ERROR)
    tasks = list(json.loads((SHARED / "suite" / "baselines.json").read_text())) * seeds
    for kind in tt.samplers.AutoSampler, tt.samplers.TPESampler, tt.samplers.RandomSampler:
        stops, gained, lost = np.array([outcome(task, kind(seed=seed)) for seed, task in enumerate(tasks)]).T
        stopped = stops < TRIALS
        print(
            f"{kind.__name__}: {stopped.sum()} of {len(tasks)} stopped, the median at {np.median(stops):.0f} trials; "
            f"a gain followed {gained[stopped].mean():.0%} of stops; {lost.mean():.1%} of the progress was lost"
        )
