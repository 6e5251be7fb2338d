"""Comparisons that the tests of several kinds of model share."""

import warnings

import numpy as np
import pytest
import torch
from makers import word_study

import gazelens
from gazelens.study.scores import METHODS

ONE_PASS = [*METHODS, "attnlrp"]
_NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
DEVICES = ["cpu", pytest.param("cuda", marks=_NEEDS_CUDA)]


def reference_prompt(text, question):
    instruction = "Answer the question with a few words from the text."
    return f"{instruction}\n\nText: {text}\n\nQuestion: {question}"


def assert_close(actual, expected, tolerance=1e-4):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert np.abs(actual - expected).max() <= tolerance * np.abs(expected).max()


def assert_batches_change_nothing(explainer, methods, texts, **options):
    """An audit puts texts of unequal length into one batch, and `explain` takes one."""
    study = word_study({f"t{n}": (text, text.split()[0]) for n, text in enumerate(texts)}, {})
    result = gazelens.audit(study, explainer, methods=methods, min_f1=0, pairs=True, **options)
    predictions = dict(result.tables["predictions"]["item", "prediction"].rows())
    for n, text in enumerate(texts):
        answer = text.split()[0] if options else None
        with warnings.catch_warnings(action="ignore"):
            single = explainer.explain(text, question="Which?", methods=methods, answer=answer)
        assert single.prediction == predictions[f"t{n}"]
        for method in methods:
            batched = result.scores.filter(item=f"t{n}", source=method)["score"]
            assert_close(batched, single.words[method])
