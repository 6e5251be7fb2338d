import numpy as np
import pytest

from gazelens.analysis.predictions import prediction_scores, resample_scores


def test_two_classes_by_hand():
    """Two hits, one miss, one false alarm and one correct rejection."""
    margins, targets = np.array([3.0, 1, -1, 2, -2]), np.array([1.0, 1, 1, 0, 0])
    assert prediction_scores(np.column_stack([np.zeros(5), margins]), targets) == pytest.approx(
        {"accuracy": 3 / 5, "macro_f1": 7 / 12, "matthews": 1 / 6, "f1": 2 / 3, "roc_auc": 4 / 6}
    )


def test_a_regression_by_hand():
    scores = prediction_scores(np.array([[1.0], [3], [2]]), np.array([1.0, 2, 3]))
    assert scores == pytest.approx({"spearman": 0.5, "pearson": 0.5, "rmse": (2 / 3) ** 0.5})


@pytest.mark.parametrize("classes", [1, 2, 3, 40])
@pytest.mark.parametrize("case", ["usual", "one label", "one prediction", "one text", "diverged"])
def test_the_bootstrap_scores_as_scikit_learn_does(classes, case):
    rng = np.random.default_rng(classes)
    size = 1 if case == "one text" else 50
    logits = rng.normal(size=(size, classes))
    targets = rng.integers(1 if case == "one label" else max(classes, 2), size=size).astype(float)
    if case == "one prediction":
        logits[:] = 0
    if case == "diverged":
        logits[:] = np.nan
    expected = prediction_scores(logits, targets)
    assert resample_scores(logits, targets) == pytest.approx(expected, nan_ok=True)
