"""Tools for several objectives. Each row of `losses` is one result, and lower is better in every column."""

import numpy as np

_FEW_ROWS = 200


def _dominance(losses: np.ndarray) -> np.ndarray:
    """For each pair of rows, whether the first dominates the second."""
    no_worse = np.ones((len(losses), len(losses)), dtype=bool)
    for column in losses.T:
        no_worse &= column[:, None] <= column
    return no_worse & ~no_worse.T


def is_on_front(losses: np.ndarray) -> np.ndarray:
    """Which rows no other row dominates. Equal rows do not dominate each other."""
    if len(losses) <= _FEW_ROWS:
        return np.count_nonzero(_dominance(losses), axis=0) == 0
    on_front = np.zeros(len(losses), dtype=bool)
    left = np.lexsort(losses.T[::-1])
    while len(left):  # the lexically first row that is left cannot be dominated
        rest = losses[left]
        on_front[left[(rest == rest[0]).all(axis=1)]] = True
        left = left[(rest < rest[0]).any(axis=1)]
    return on_front


def front_ranks(losses: np.ndarray) -> np.ndarray:
    """0 for the front, 1 for the front of the rest, and so on. Quadratic in the number of rows."""
    dominates = _dominance(losses)
    above, ranks = dominates.sum(axis=0), np.full(len(losses), -1)
    rank = 0
    while len(front := (above == 0).nonzero()[0]):
        ranks[front], above[front], rank = rank, -1, rank + 1
        above -= dominates[front].sum(axis=0)
    return ranks


def crowding_distances(losses: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """How much room each row has between its neighbours on its front: infinite at the ends."""
    distances = np.zeros(len(losses))
    counts = np.bincount(ranks)
    lasts = counts.cumsum() - 1
    firsts = lasts - counts + 1
    for column in np.minimum(np.maximum(losses, -1e300), 1e300).T:
        order = np.lexsort((column, ranks))
        values, gaps = column[order], np.empty(len(order))
        gaps[1:-1] = values[2:] - values[:-2]
        gaps[firsts] = gaps[lasts] = np.inf
        widths = (values[lasts] - values[firsts]).repeat(counts)
        distances[order] += np.divide(gaps, widths, out=np.zeros(len(order)), where=widths > 0)
    return distances


def best_first(losses: np.ndarray, violations: np.ndarray) -> np.ndarray:
    """Row indices: feasible rows by front and then by room, and the others by how far they miss."""
    ranks, room = np.zeros(len(losses), dtype=int), np.zeros(len(losses))
    feasible = violations <= 0
    if losses.shape[1] == 1:
        return np.lexsort((losses[:, 0], violations))
    ranks[feasible] = front_ranks(losses[feasible])
    room[feasible] = crowding_distances(losses[feasible], ranks[feasible])
    return np.lexsort((-room, ranks, violations))


def hypervolume(losses: np.ndarray, reference: np.ndarray) -> float:
    """The volume that the rows dominate, up to `reference`."""
    losses = losses[(losses < reference).all(axis=1)]
    if not len(losses):
        return 0.0
    if losses.shape[1] == 1:
        return float(reference[0] - losses.min())
    if losses.shape[1] == 2:
        first, second = losses[np.argsort(losses[:, 0])].T
        return float(np.diff(first, append=reference[0]) @ (reference[1] - np.minimum.accumulate(second)))
    front = np.unique(losses[is_on_front(losses)], axis=0)
    # Each row adds its own box, less the part that earlier rows cover; they are no worse in the first column.
    return float(
        sum(
            (reference[0] - row[0])
            * (np.prod(reference[1:] - row[1:]) - hypervolume(np.maximum(front[:index, 1:], row[1:]), reference[1:]))
            for index, row in enumerate(front)
        )
    )
