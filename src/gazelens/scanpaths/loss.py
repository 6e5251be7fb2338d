"""A classifier's labels as tensors, and its loss."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers.modeling_outputs import SequenceClassifierOutput

from gazelens.errors import GazelensError, count

IGNORED_LABEL = -100


def label_tensor(labels: Sequence[Any], num_labels: int) -> Tensor | None:
    """The labels of a batch's rows, if they have any."""
    n_missing = sum(label is None for label in labels)
    if n_missing == len(labels):
        return None
    if n_missing:
        raise GazelensError(
            f"The label is missing in {n_missing} of this batch's {len(labels)} rows. Either all "
            "rows of a batch must have a label, or none."
        )
    if any(isinstance(label, str) for label in labels):
        raise GazelensError(
            "Labels must be numbers, but this batch has strings. Replace each class's name with "
            "its index, counted from 0."
        )
    arrays = [np.asarray(label, dtype=np.float64) for label in labels]
    if any(array.size != 1 for array in arrays):
        raise GazelensError(
            "A row has several labels, but this model predicts only one for each text. Give each "
            "row a single label."
        )
    values = torch.tensor([array.item() for array in arrays])
    if num_labels > 1 and (values == -1).all():
        warnings.warn(
            "All labels in this batch are -1, as in a test split, so the batch is taken as "
            "unlabelled.",
            stacklevel=2,
        )
        values.fill_(IGNORED_LABEL)
    return checked_labels(values, num_labels)


def checked_labels(labels: Tensor, num_labels: int) -> Tensor:
    """Finite values for a regression, and otherwise classes' indices as integers."""
    labels = labels.flatten()
    if not labels.isfinite().all():
        raise GazelensError("A label is not a finite number. Leave out the rows that have none.")
    if num_labels == 1:
        return labels.float()
    classes = labels.long()
    if len(fractions := labels[classes != labels]):
        raise GazelensError(
            f"The label {fractions[0]:g} is not a whole number, so it cannot be the index of one "
            f"of the model's {num_labels} classes. For a regression, make the model with "
            "num_labels=1."
        )
    is_class = (classes >= 0) & (classes < num_labels)
    if len(unknown := classes[~is_class & (classes != IGNORED_LABEL)]):
        raise GazelensError(
            f"The label {unknown[0]} is not one of this model's classes, which are 0 to "
            f"{num_labels - 1}. If it is a class, renumber your classes from 0. If it marks a row "
            f"without a label, leave that row out or label it {IGNORED_LABEL}."
        )
    return classes


def scored(
    logits: Tensor, labels: Tensor | None, text_index: Tensor | None = None
) -> SequenceClassifierOutput:
    """Each text's mean logits, and the loss, in which each text counts once.

    `text_index` gives the text of each row of logits. By default each text has one row.
    """
    if text_index is None:
        text_index = torch.arange(len(logits), device=logits.device)
    n_rows = text_index.bincount()
    sums = logits.new_zeros(len(n_rows), logits.shape[1]).index_add(0, text_index, logits)
    # `transformers` annotates both as a `FloatTensor`, which no operation returns.
    output: dict[str, Any] = {"logits": sums / n_rows[:, None]}
    if labels is not None:
        labels = checked_labels(labels, logits.shape[1]).to(logits.device)
        if len(labels) != len(n_rows):
            raise GazelensError(
                f"The batch has {count(len(labels), 'label')} for {count(len(n_rows), 'text')}. "
                "Pass one label for each text."
            )
        if logits.shape[1] == 1:
            losses = (logits[:, 0] - labels.to(logits)[text_index]).square()
            n_labelled = len(labels)
        else:
            classes = labels[text_index]
            losses = cross_entropy(logits, classes, ignore_index=IGNORED_LABEL, reduction="none")
            n_labelled = max(1, int((labels != IGNORED_LABEL).sum()))
        output["loss"] = (losses / n_rows[text_index]).sum() / n_labelled
    return SequenceClassifierOutput(**output)
