"""Problems of ten awkward kinds, three of each. None is in the suite or in quality.py."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from functions import Function, ackley, ellipsoid, optimum, rosenbrock
from suite import Param, Problem, load

Noise = Callable[[np.random.Generator], float]


class Case(NamedTuple):
    problem: Problem
    noise: Noise | None = None
    """What is added to the loss that a tuner sees, in units of the gap from the best loss to the median."""
    floor: float | None = None
    """The lowest loss, where it is known."""


def _rng(name: str) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def bowl(z: np.ndarray) -> float:
    return float(z @ z)


def mesa(z: np.ndarray) -> float:
    """Flat, but for a hollow that a tenth of all points fall in."""
    return min(bowl(z), 0.25)


def stairs(z: np.ndarray) -> float:
    return float(np.sum(np.floor(8 * np.abs(z))))


def ridge(z: np.ndarray) -> float:
    """An ellipsoid that is narrow along directions which are not the axes."""
    turn = np.linalg.qr(np.random.default_rng(len(z)).normal(size=(len(z), len(z))))[0]
    return float(np.logspace(0, 3, len(z)) @ (turn @ z) ** 2)


def cumulative(z: np.ndarray) -> float:
    return bowl(np.cumsum(z))


def rastrigin(z: np.ndarray) -> float:
    return float(np.sum((6 * z) ** 2 + 3 * (1 - np.cos(12 * np.pi * z))))


def two_wells(z: np.ndarray) -> float:
    """Each coordinate has a second, shallower minimum."""
    return float(np.sum(np.minimum(z**2, 0.01 + 0.5 * (np.abs(z) - 0.45) ** 2)))


def hollows(z: np.ndarray) -> float:
    """The lowest of eight hollows, of which the deepest is not the widest."""
    rng = np.random.default_rng(len(z))
    centres = np.vstack([np.zeros(len(z)), rng.uniform(-0.5, 0.5, (7, len(z)))])
    depths, widths = np.linspace(1.0, 0.5, 8), np.linspace(0.25, 0.4, 8)
    return float(1 - np.max(depths * np.exp(-np.sum((z - centres) ** 2, axis=1) / widths**2 / 2)))


def function(shape: Function, dimensions: int, noise: Noise | None = None, on_edge: float = 0.0) -> Case:
    """With the optimum off centre, and that share of its coordinates on a bound."""
    name = f"{shape.__name__}/{dimensions}"
    best = optimum(f"awkward {name}", dimensions)
    count = round(on_edge * dimensions)
    best[:count] = best[:count].round()
    params = tuple(Param(f"x{i}", 0.0, 1.0) for i in range(dimensions))
    return Case(Problem(name, params, lambda config: shape(np.array(list(config.values())) - best)), noise, 0.0)


def gaussian(rng: np.random.Generator) -> float:
    return 0.1 * rng.normal()


def spikes(rng: np.random.Generator) -> float:
    """Mostly slight, but one run in ten is off by the whole gap, and one in a hundred by 100 times that."""
    return 0.01 * rng.pareto(0.5)


def rounded(name: str, step: float) -> Case:
    """An error rate that was measured on few examples."""
    problem = load(name)
    return Case(replace(problem, loss=lambda config: step * round(problem.loss(config) / step)))


def summed(*names: str) -> Case:
    """Several models that are tuned as one."""
    parts = [load(name) for name in names]
    params = tuple(replace(p, name=f"{i}.{p.name}") for i, part in enumerate(parts) for p in part.params)

    def loss(config: dict[str, Any]) -> float:
        return sum(part.loss({p.name: config[f"{i}.{p.name}"] for p in part.params}) for i, part in enumerate(parts))

    return Case(Problem("+".join(names), params, loss))


def _stretch_of(param: Param, start: float, end: float) -> Param:
    if param.choices:
        return param
    ends = np.array([start, end])
    values = param.low * (param.high / param.low) ** ends if param.log else param.low + ends * (param.high - param.low)
    low, high = (round(value) if param.integer else value for value in values.tolist())
    return replace(param, low=low, high=high)


def cut(name: str) -> Case:
    """Each range is a random half of itself."""
    problem, rng = load(name), _rng(name)
    starts = rng.uniform(0, 0.5, len(problem.params))
    params = tuple(_stretch_of(p, start, start + 0.5) for p, start in zip(problem.params, starts, strict=True))
    return Case(replace(problem, params=params))


def moved(name: str) -> Case:
    """Each range is moved by 30% of itself. Beyond its old end the loss is as at that end."""
    problem, rng = load(name), _rng(name)
    starts = rng.choice([-0.3, 0.3], len(problem.params))
    params = tuple(_stretch_of(p, start, start + 1) for p, start in zip(problem.params, starts, strict=True))
    ends = {p.name: (p.low, p.high) for p in problem.params if not p.choices}

    def loss(config: dict[str, Any]) -> float:
        return problem.loss({k: min(max(v, ends[k][0]), ends[k][1]) if k in ends else v for k, v in config.items()})

    return Case(replace(problem, params=params, loss=loss))


def padded(name: str) -> Case:
    """With ten parameters that do nothing."""
    problem = load(name)
    dead = [Param(f"dead{i}", 0.0, 1.0) if i < 7 else Param(f"dead{i}", choices=tuple("abcd")) for i in range(10)]
    return Case(replace(problem, params=(*problem.params, *dead)))


KINDS = {
    "noisy": [function(bowl, 5, gaussian), Case(load("lcbench/167181"), gaussian), Case(load("xgboost/28"), gaussian)],
    "heavy-tailed": [function(bowl, 7, spikes), Case(load("lcbench/168330"), spikes), Case(load("rpart/18"), spikes)],
    "plateaued": [function(mesa, 5), function(stairs, 8), rounded("lcbench/189905", 0.02)],
    "high-dimensional": [
        function(ellipsoid, 30),
        function(ackley, 20),
        summed("lcbench/167161", "lcbench/168331", "lcbench/189909"),
    ],
    "at an edge": [
        function(bowl, 8, on_edge=1),
        function(rosenbrock, 6, on_edge=0.5),
        function(ackley, 5, on_edge=0.6),
    ],
    "interacting": [function(ridge, 6), function(ridge, 12), function(cumulative, 10)],
    "many basins": [function(rastrigin, 4), function(two_wells, 6), function(hollows, 5)],
    "moved ranges": [moved("lcbench/167190"), moved("xgboost/40984"), moved("rpart/188")],
    "cut ranges": [cut("lcbench/168910"), cut("xgboost/1493"), cut("rpart/40982")],
    "dead parameters": [padded("lcbench/189862"), padded("xgboost/182"), padded("rpart/1497")],
}
