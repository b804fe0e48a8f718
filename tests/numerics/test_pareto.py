import itertools

import numpy as np
import pytest

from trimtab.numerics.acquisition import HypervolumeImprovement
from trimtab.numerics.pareto import best_first, front_ranks, hypervolume, is_on_front

CASES = list(itertools.product(range(4), (2, 3, 4)))


def grid_points(seed, objectives):
    """Whole numbers, so that there are ties and volumes can be counted."""
    return np.random.default_rng(seed).integers(7, size=(15, objectives)).astype(float)


def dominates(a, b):
    return (a <= b).all() and (a < b).any()


@pytest.mark.parametrize(("seed", "objectives"), CASES)
def test_fronts_follow_the_definition(seed, objectives):
    losses = grid_points(seed, objectives)
    ranks = front_ranks(losses)
    for row, rank in zip(losses, ranks, strict=True):
        assert rank == 1 + max((r for other, r in zip(losses, ranks, strict=True) if dominates(other, row)), default=-1)
    assert (is_on_front(losses) == (ranks == 0)).all()


@pytest.mark.parametrize(("seed", "objectives"), CASES)
def test_hypervolume_counts_the_dominated_cells(seed, objectives):
    losses = grid_points(seed, objectives)
    cells = itertools.product(range(6), repeat=objectives)
    assert hypervolume(losses, np.full(objectives, 6.0)) == sum((losses <= cell).all(axis=1).any() for cell in cells)


@pytest.mark.parametrize("objectives", [2, 3])
def test_expected_hypervolume_improvement_matches_a_simulation(objectives):
    rng = np.random.default_rng(0)
    front, reference = rng.dirichlet(np.ones(objectives), 5), np.full(objectives, 1.2)
    mean, std = np.full(objectives, 0.35), np.linspace(0.1, 0.2, objectives)
    draws = rng.normal(mean, std, (1000, objectives))
    gains = [hypervolume(np.vstack([front, draw]), reference) for draw in draws] - np.array(
        hypervolume(front, reference)
    )
    improvement = HypervolumeImprovement(front, reference, np.full(objectives, -np.inf))
    expected = np.exp(improvement.log_expected(list(mean[:, None]), list(std[:, None]))[0])
    assert expected == pytest.approx(gains.mean(), abs=3 * gains.std() / 1000**0.5)


def test_feasible_results_come_first_and_the_rest_by_how_far_they_miss():
    losses = np.array([[0, 0], [0, 1], [5, 5], [1, 4], [4, 1], [2, 3]], dtype=float)
    assert best_first(losses, np.array([2.0, 1, 0, 0, 0, 0])).tolist() == [3, 4, 5, 2, 1, 0]
