"""One step of Bayesian optimisation."""

import numpy as np
from threadpoolctl import ThreadpoolController

from trimtab.numerics import gp
from trimtab.numerics.acquisition import log_expected_improvement
from trimtab.samplers.base import Proposal
from trimtab.space.encoding import Encoding, Features

_threads = ThreadpoolController()


def propose(space, history, context):
    with _threads.limit(limits=1, user_api="blas"):
        return _propose(space, history, context)


def encode(encoding, history, numbers):
    rows = np.empty((len(numbers), len(encoding.names)))
    for column, (name, sole) in enumerate(zip(encoding.names, encoding.distributions)):
        own = [history.layouts[n].distributions.get(name) for n in numbers] if sole is None else ()
        rows[:, column] = encoding.column(name, history.cells(name, numbers), own)
    return np.clip(rows, -1.0, 2.0)


def _propose(space, history, context):
    rng, encoding = context.rng, Encoding(space)
    d = len(encoding.names)
    numbers = history.judged[-150:]
    losses = np.array([history.losses[n] for n in numbers])
    if len(numbers) < 4 or not np.isfinite(losses).any():
        return Proposal(encoding.point(np.full(d, 0.5) if not context.number else rng.random(d), context.fixed))
    rows = encode(encoding, history, numbers)
    features = Features(encoding, rows)
    x = features(rows)
    y = np.where(np.isfinite(losses), losses, losses[np.isfinite(losses)].max())
    if context.number % 2:
        y = np.log1p((y - y.min()) / (np.quantile(y, 0.3) - y.min() + 1e-12))
    y = (y - y.mean()) / (y.std() or 1)
    g = len(features.group_names)
    prior = gp.Prior(
        np.array([*np.log(np.where(features.group_is_choice, 1.5, 0.25 * g**0.5)), 0, -5]), np.array([1.0] * g + [1, 2])
    )
    theta, _ = gp.fit(prior.mean, x, features.groups, y, prior, 10)
    model = gp.Posterior(theta, x, features.groups, y)
    pinned = encoding.partial_row(context.fixed)
    top = np.clip(np.nan_to_num(rows[np.argsort(y)[:5]], nan=0.5), 0, 1)
    c = np.vstack(
        [rng.random((128, d)), np.clip(top[rng.integers(len(top), size=256)] + 0.1 * rng.normal(size=(256, d)), 0, 1)]
    )
    c = np.where(np.isnan(pinned), c, pinned)
    score = log_expected_improvement(*model.predict(features(encoding.legalise(c))), model.fitted.min())
    for i in np.argsort(-score):
        point = encoding.point(c[i], context.fixed)
        if context.is_new(point):
            break
    return Proposal(point)
