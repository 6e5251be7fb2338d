import numpy as np
import pytest
import scipy.stats
from sklearn import metrics

from gazelens.analysis.predictions import prediction_scores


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
@pytest.mark.parametrize("case", ["usual", "one label", "one prediction", "one text"])
@pytest.mark.filterwarnings("ignore")
def test_scores_equal_scikit_learn_s_and_scipy_s(classes, case):
    rng = np.random.default_rng(classes)
    size = 1 if case == "one text" else 50
    logits = rng.normal(size=(size, classes))
    targets = rng.integers(1 if case == "one label" else max(classes, 2), size=size).astype(float)
    if case == "one prediction":
        logits[:] = 0
    predicted = logits.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(targets, predicted),
        "macro_f1": metrics.f1_score(targets, predicted, average="macro"),
        "matthews": metrics.matthews_corrcoef(targets, predicted),
    }
    if classes == 2:
        expected["f1"] = metrics.f1_score(targets, predicted, zero_division=0)
        if np.ptp(targets):
            expected["roc_auc"] = metrics.roc_auc_score(targets, logits[:, 1] - logits[:, 0])
    if classes == 1:
        expected = {"rmse": metrics.root_mean_squared_error(targets, logits[:, 0])}
        for name, peer in (("spearman", scipy.stats.spearmanr), ("pearson", scipy.stats.pearsonr)):
            expected[name] = peer(logits[:, 0], targets)[0] if case == "usual" else 0
    assert prediction_scores(logits, targets) == pytest.approx(expected)


@pytest.mark.parametrize(("classes", "measure"), [(1, "rmse"), (2, "roc_auc")])
def test_a_diverged_model_has_an_undefined_score_and_no_error(classes, measure):
    scores = prediction_scores(np.full((4, classes), np.nan), np.array([0.0, 1, 0, 1]))
    assert np.isnan(scores[measure])
