import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error

from trimtab.gradients import logistic, ridge

PENALTIES = np.geomspace(0.05, 50, 6)


def split(model, rows=80):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows + 50, 6))
    y = x @ rng.standard_normal(6) + rng.standard_normal(len(x)) + 0.5
    x, y = x * np.arange(1, 7) + 3, y if model is ridge else y > 0
    return x[:rows], y[:rows], x[rows:], y[rows:]


@pytest.mark.parametrize("rows", [80, 5])
@pytest.mark.parametrize("model", [ridge, logistic])
def test_gradients_match_finite_differences(model, rows):
    data = split(model, rows)
    differences = [
        (model(*data, PENALTIES + nudge).loss - model(*data, PENALTIES - nudge).loss) / (2 * nudge.sum())
        for nudge in np.diag(1e-4 * PENALTIES)
    ]
    assert model(*data, PENALTIES).gradient == pytest.approx(differences, rel=1e-5)


@pytest.mark.parametrize("model", [ridge, logistic])
def test_fits_match_scikit_learn(model):
    x, y, x_valid, y_valid = split(model)
    scale = PENALTIES**-0.5  # a penalty of 1 on rescaled features is the same model
    if model is ridge:
        reference = Ridge(alpha=1.0).fit(x * scale, y)
        loss = mean_squared_error(y_valid, reference.predict(x_valid * scale))
    else:
        reference = LogisticRegression(C=1.0, solver="newton-cholesky", tol=1e-12).fit(x * scale, y)
        loss = log_loss(y_valid, reference.predict_proba(x_valid * scale))
    fit = model(x, y, x_valid, y_valid, PENALTIES)
    assert fit.coef == pytest.approx(reference.coef_.ravel() * scale, rel=1e-6)
    assert (fit.intercept, fit.loss) == pytest.approx((np.ravel(reference.intercept_)[0], loss), rel=1e-6)


def test_separable_classes_with_a_tiny_penalty_converge():
    x = np.linspace(-100, 100, 20)[:, None]
    fit = logistic(x, x[:, 0] > 0, x, x[:, 0] > 0, [1e-8])
    assert 0 < fit.loss < 1e-6
    assert fit.gradient[0] > 0


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (4, PENALTIES[:5], "each of the 5 penalties"),
        (4, -PENALTIES, "above 0"),
        (1, np.arange(80), "0 or 1"),
        (1, np.ones(80), "both"),
        (3, np.full(50, np.nan), "y_valid must be finite"),
    ],
)
def test_bad_input_is_explained(position, value, message):
    arguments = [*split(logistic), PENALTIES]
    arguments[position] = value
    with pytest.raises(ValueError, match=message):
        logistic(*arguments)
