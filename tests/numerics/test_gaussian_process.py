import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process.kernels import Matern

from trimtab.numerics import gp
from trimtab.numerics.acquisition import log_expected_improvement
from trimtab.numerics.warping import warp, warp_constraint

GEOMETRY = gp.Geometry(np.array([0, 1, 2, 2, 2]), np.array([False, False, True]), numbers=2)


def data(seed, count=25):
    rng = np.random.default_rng(seed)
    x = np.hstack([rng.random((count, 2)) - 0.5, np.eye(3)[rng.integers(3, size=count)] * 0.5**0.5])
    y = np.sin(7 * x[:, 0]) * (1 + x[:, 2]) + 0.05 * rng.normal(size=count)
    return x, (y - y.mean()) / y.std(), 0.01 * rng.random(count), GEOMETRY.prior()[0] + 0.5 * rng.normal(size=8)


def covariance(theta, a, b):
    """Written out plainly, on scikit-learn's Matérn."""
    *trend_variances, variance, _ = np.exp(theta[3:])
    matern = Matern(np.exp(theta[GEOMETRY.groups]) * (3 / 5) ** 0.5, nu=1.5)(a, b)
    trends = zip(trend_variances, GEOMETRY.trends(a), GEOMETRY.trends(b), strict=True)
    return 1 + variance * matern + sum(v * left @ right.T for v, left, right in trends)


@pytest.mark.parametrize("seed", range(3))
def test_the_posterior_is_the_textbook_one(seed):
    x, y, extra, theta = data(seed)
    at = data(seed + 10)[0]
    noisy, cross = covariance(theta, x, x) + np.diag(np.exp(theta[-1]) + extra), covariance(theta, at, x)
    posterior = gp.Posterior(GEOMETRY, theta, x, y, extra)
    mean, std = posterior.predict(at)
    assert mean == pytest.approx(cross @ np.linalg.solve(noisy, y), abs=1e-5)
    assert std**2 == pytest.approx(
        np.diag(covariance(theta, at, at) - cross @ np.linalg.solve(noisy, cross.T)), abs=1e-5
    )
    assert posterior.fitted == pytest.approx(posterior.predict(x)[0], abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_evidence_and_its_gradient_match_a_normal_density(seed):
    x, y, extra, theta = data(seed)

    def surprise(theta):
        noisy = covariance(theta, x, x) + np.diag(np.exp(theta[-1]) + extra)
        return -stats.multivariate_normal(cov=noisy).logpdf(y) - stats.norm(*GEOMETRY.prior()).logpdf(theta).sum()

    evidence = gp.Evidence(GEOMETRY, x, y, extra)
    assert evidence.value(theta + 0.3) - evidence.value(theta) == pytest.approx(surprise(theta + 0.3) - surprise(theta))
    assert evidence.derivatives()[0] == pytest.approx(optimize.approx_fprime(theta, surprise, 1e-6), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_newton_steps_get_as_far_as_a_general_optimiser(seed):
    evidence, start = gp.Evidence(GEOMETRY, *data(seed, 40)[:3]), GEOMETRY.prior()[0]
    theta = evidence.improve(start, steps=10)
    assert evidence.value(theta) < optimize.minimize(evidence.value, start).fun + 0.3
    assert theta[0] < theta[1]  # only the first number matters


@pytest.mark.parametrize("mean", [-30.0, -1.0, 0.0, 2.0, 12.0])
def test_expected_improvement_matches_its_integral(mean):
    belief = stats.norm(mean, 0.7)
    exact = integrate.quad(lambda v: -v * belief.pdf(v), min(mean, 0) - 10, 0, epsabs=0)[0]
    assert log_expected_improvement(np.array([mean]), np.array([0.7]), 0.0)[0] == pytest.approx(np.log(exact))


def test_expected_improvement_keeps_its_order_far_from_the_best():
    assert (np.diff(log_expected_improvement(np.geomspace(1, 1e5, 50), np.ones(50), 0.0)) < 0).all()


@pytest.mark.parametrize("losses", [[3, 1, 2, 50], [1, 1, 1, 2], [-1.7e308, 0, 1e-300, 1.7e308], [0, 1e-310, 1e300]])
def test_warping_keeps_the_order_and_standardises(losses):
    warped = warp(np.array(losses, dtype=float), 0.3)
    assert (np.diff(warped[np.argsort(losses)]) >= 0).all()
    assert (warped.mean(), warped.std()) == pytest.approx((0, 1))


@pytest.mark.parametrize("values", [[-1, 2, 1e9], [0, 0, 1], [0, 0], [3, 3], [-np.inf, np.nan, np.inf, -2]])
def test_a_warped_constraint_is_met_where_the_real_one_is(values):
    warped, limit = warp_constraint(np.array(values, dtype=float))
    assert np.isfinite(warped).all()
    assert (warped <= limit).tolist() == [value <= 0 for value in values]
