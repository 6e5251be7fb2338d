import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from gazelens.analysis import metrics
from gazelens.analysis.answers import answer_f1

# Few distinct values, so that ties are common.
pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=60).map(
    lambda rows: np.array(rows, dtype=float).T
)


@pytest.mark.parametrize("marked_words", [1, 3, 12, 13, 40])
def test_auc_equals_scikit_learn(marked_words):
    scores = np.random.default_rng(marked_words).integers(0, 6, (4, 60)).astype(float)
    marked = np.arange(60) < marked_words
    expected = [roc_auc_score(marked, row) for row in scores]
    assert metrics.roc_auc(scores, marked) == pytest.approx(expected)


@given(pairs)
def test_spearman_and_entropy_equal_scipy(values):
    a, b = values
    assume(a.std() and b.std())
    assert metrics.spearman(a, b) == pytest.approx(stats.spearmanr(a, b).statistic, abs=1e-12)
    assert metrics.entropy(a) == pytest.approx(stats.entropy(a))


@pytest.mark.parametrize("how", metrics.NORMALISATIONS)
@given(pairs)
def test_alignment_is_the_area_under_the_curve(how, values):
    explanation, evidence = values[0] - 2, values[1]
    assume(evidence.sum() and explanation.max() > 0)
    mass = np.exp(explanation) if how == "softmax" else explanation.clip(0)
    levels = np.unique(explanation)[::-1]
    x = [0, *(mass[explanation >= level].sum() / mass.sum() for level in levels)]
    y = [0, *(evidence[explanation >= level].sum() / evidence.sum() for level in levels)]
    area = metrics.to_shares(evidence) @ metrics.alignment_weights(explanation, how)
    assert area == pytest.approx(np.trapezoid(y, x), abs=1e-12)


def test_only_the_positive_normalisation_ignores_scale():
    scores = np.array([3.0, -1.0, 0.5])
    assert metrics.normalise(scores * 9, "positive") == pytest.approx([6 / 7, 0, 1 / 7])
    assert metrics.normalise(scores * 900, "softmax").tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("order", "orders_as_good"),
    [([1, 2, 3, 4, 5], 1), ([2, 1, 3, 4, 5], 5), ([2, 1, 4, 3, 5], 8), ([5, 4, 3, 2, 1], 120)],
)
def test_the_exact_test_matches_the_table_for_five(order, orders_as_good):
    p = metrics.permutation_p(np.arange(5.0), np.array(order, dtype=float))
    assert p == pytest.approx(orders_as_good / 120)


@pytest.mark.parametrize(
    ("prediction", "answer", "language", "precision", "recall"),
    [
        ("The cat sat.", "a cat", "en", 1 / 2, 1),
        ("1,160,000", "1160000 square miles", "en", 1, 1 / 3),
        ("no no no", "no", "en", 1 / 3, 1),
        ("die Katze", "eine Katze", "de", 1, 1),
        ("北京大学", "北京。", "zh", 1 / 2, 1),
    ],
)
def test_answer_f1(prediction, answer, language, precision, recall):
    expected = stats.hmean([precision, recall])
    assert answer_f1(prediction, answer, language) == pytest.approx(expected)
