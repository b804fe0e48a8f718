"""Test functions with the optimum well off centre, as problems of the suite's kind."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from suite import Param, Problem

Function = Callable[[np.ndarray], float]


def ellipsoid(z: np.ndarray) -> float:
    return float(np.logspace(0, 2, len(z)) @ z**2)


def rosenbrock(z: np.ndarray) -> float:
    x = 1 + 4 * z
    return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


def ackley(z: np.ndarray) -> float:
    x = 12 * z
    return float(20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x))))


def levy(z: np.ndarray) -> float:
    w = 1 + 4 * z
    return float(np.sum((w - 1) ** 2 * (1 + 10 * np.sin(np.pi * w + 1) ** 2)) + np.sin(np.pi * w[0]) ** 2)


def plateaus(z: np.ndarray) -> float:
    return float(np.sum(np.round(10 * z) ** 2))


def noisy(z: np.ndarray) -> float:
    """A bowl under noise that is fixed by the point, as with a seeded training run."""
    return float(np.sum(z**2) + 0.05 * np.random.default_rng(zlib.crc32(z.tobytes())).normal())


def few_matter(z: np.ndarray) -> float:
    return float(np.sum(np.abs(z[::5]) ** 1.5))


def diverging(z: np.ndarray) -> float:
    """Losses that span many orders of magnitude."""
    return float(np.sum(z**2) + np.exp(40 * (z[0] + z[1] - 0.25)))


def optimum(name: str, dimensions: int) -> np.ndarray:
    """Each coordinate lies 15% to 40% of the range from the centre."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return 0.5 + rng.choice([-1, 1], dimensions) * rng.uniform(0.15, 0.4, dimensions)


def shifted(function: Function, dimensions: int) -> Problem:
    name = f"{function.__name__}/{dimensions}"
    best = optimum(name, dimensions)
    params = tuple(Param(f"x{i}", 0.0, 1.0) for i in range(dimensions))
    return Problem(name, params, lambda config: function(np.array(list(config.values())) - best))


def branches() -> Problem:
    """Three models with their own parameters. The best one looks worst at its centre."""
    models = {"a": (0.3, 0.5), "b": (0.15, 1.5), "c": (0.0, 4.0)}
    params = [Param("model", choices=tuple(models)), Param("shared", 1e-4, 1.0, log=True)]
    params += [Param(f"{m}{i}", 0.0, 1.0, when=("model", (m,))) for m in models for i in range(3)]

    def loss(config: dict[str, Any]) -> float:
        model = config["model"]
        floor, steepness = models[model]
        z = np.array([config[f"{model}{i}"] for i in range(3)]) - optimum(model, 3)
        return float(floor + steepness * np.sum(z**2) + 0.1 * (np.log10(config["shared"]) + 1) ** 2)

    return Problem("branches/11", tuple(params), loss)


FUNCTIONS = {
    problem.name: problem
    for problem in (
        shifted(ellipsoid, 10),
        shifted(rosenbrock, 5),
        shifted(ackley, 6),
        shifted(levy, 4),
        shifted(plateaus, 6),
        shifted(noisy, 6),
        shifted(few_matter, 20),
        shifted(diverging, 5),
        branches(),
    )
}
