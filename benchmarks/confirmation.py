"""How often the intervals of `Study.confirm` cover the truth, over simulated studies where it is known.

    python benchmarks/confirmation.py [--studies 200]

Each study runs 40 trials of TPE on a noisy bowl, and then repeats its best 5 trials 5 times each.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np

import trimtab as tt

Noise = Callable[[np.random.Generator, float], float]
NOISES: dict[str, Noise] = {
    "normal, small": lambda rng, truth: rng.normal(truth, 0.003),
    "normal, large": lambda rng, truth: rng.normal(truth, 0.05),
    "heavy tails (t, 3 degrees)": lambda rng, truth: truth + 0.02 * rng.standard_t(3),
    "skewed (gamma, shape 4)": lambda rng, truth: truth * rng.gamma(4, 1 / 4),
    "an error rate on 200 rows": lambda rng, truth: rng.binomial(200, truth) / 200,
}


def simulate(noise: Noise, seed: int) -> tuple[float, ...]:
    centre = np.random.default_rng(seed).uniform(0.2, 0.8, 3)

    def truth(params: dict[str, Any]) -> float:
        return 0.1 + 0.4 * float(np.sum((np.array(list(params.values())) - centre) ** 2))

    def objective(trial: tt.Trial) -> float:
        return noise(np.random.default_rng(trial.seed), truth(trial.params))

    study = tt.create_study(space=dict.fromkeys("xyz", tt.Float(0, 1)), sampler=tt.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=40)
    result = study.confirm(objective, top=5, repeats=5)
    truths = [truth(one.params) for one in result.finalists]
    covered = [one.low <= own <= one.high for one, own in zip(result.finalists, truths, strict=True)]
    is_called = bool(result.distinguishable)
    return float(np.mean(covered)), covered[0], is_called, is_called and truths[0] > min(truths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=200)
    studies = parser.parse_args().studies
    tt.logging.set_verbosity(tt.logging.ERROR)
    print("Noise | All intervals cover | The winner's covers | A winner is called | A wrong one is called")
    for index, (name, noise) in enumerate(NOISES.items()):
        shares = np.mean([simulate(noise, index * studies + seed) for seed in range(studies)], axis=0)
        print(name, *(f"{share:.1%}" for share in shares), sep=" | ")
