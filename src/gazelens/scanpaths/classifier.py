"""A trained classifier, and its predictions."""

import copy
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gazelens.analysis.predictions import scores_with_intervals
from gazelens.datasets.labelled import repeats_of, without_unlabelled
from gazelens.datasets.texts import TextSource, free_column_names, open_texts
from gazelens.errors import GazelensError, some
from gazelens.files import PathLike
from gazelens.formats.examples import Columns, Example
from gazelens.formats.labels import absent_classes, targets_of
from gazelens.models import folder, loading
from gazelens.models.batching import batches_by_length, padded
from gazelens.options import spell
from gazelens.progress import track
from gazelens.scanpaths.arms import INPUT, RECORDED, SURFACE
from gazelens.scanpaths.batches import GRU_BUDGET, collate, head_inputs, token_budget
from gazelens.scanpaths.cached import CachedEncoder
from gazelens.scanpaths.classifier_folder import (
    KIND,
    ClassifierConfig,
    describe,
    load_model,
)
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.modules import ScanpathModel, generator_of
from gazelens.scanpaths.provenance import text_digest
from gazelens.scanpaths.tokens import Tokenised, tokenise, with_recordings
from gazelens.scanpaths.trained_on import load_digests
from gazelens.scanpaths.word_times import with_study_times
from gazelens.study.notebook import summary_html

_DECIMALS = 5


class Classifier:
    """A text classifier or regressor that `train_classifier` made, or that you trained yourself.

    Args:
        model: The classifier's folder or Hugging Face id. You can also pass a `ScanpathModel` for
            which you have made a `ScanpathCollator`. That model is copied, and yours is not
            changed.
        device: Where the classifier runs, such as `cpu` or `cuda:1`. By default a `ScanpathModel`
            stays on its own device, and a saved classifier runs on CUDA if that is available.

    Attributes:
        name: The folder or Hugging Face id that the classifier was loaded from.

    Raises:
        GazelensError: If `model` is not a classifier that gazelens saved.
    """

    def __init__(self, model: PathLike | ScanpathModel, *, device: str | None = None) -> None:
        self._trained_on: set[str] | None = set()
        if isinstance(model, ScanpathModel):
            self.name, self._config = "ScanpathModel", describe(model)
            device = device or str(model.device)
            model = copy.deepcopy(model)
        else:
            self.name = os.fspath(model)
            path, self._config = folder.open_folder(model, KIND, ClassifierConfig)
            if self._config.training_texts:
                self._trained_on = load_digests(path, self._config.training_texts)
            model = load_model(ScanpathModel, path, self._config)
        if model.reading.tokenizer is None:
            raise GazelensError(
                "This ScanpathModel has no tokenizer yet. Make a ScanpathCollator for the model "
                "first, which gives it one."
            )
        self._tokenizer = model.reading.tokenizer
        self._limit = model.reading.max_length or loading.token_limit(
            model.encoder, self._tokenizer
        )
        # An auxiliary head has no part in predictions.
        self._model = ScanpathModel(model.encoder, scanpaths="none") if model.auxiliary else model
        self._model.to(loading.choose_device(device)).eval()
        self._stand_in: GeneratorModel | None = None
        self._has_warned_of_times = False

    def __repr__(self) -> str:
        return f"<Classifier {self.name}, trained with {self._config.trained_with}>"

    def _repr_html_(self) -> str:
        config = self._config
        history = config.training.get("history", [])
        sentences = [
            f"It was trained with {config.trained_with}.",
            f"Its classes are {some(config.classes, 20)}."
            if config.classes
            else "It predicts a number.",
        ]
        if history:
            best = config.training["best_epoch"]
            sentences.append(f"It has the weights of epoch {best}, which did best in validation.")
        cells = [*map(list, history[:1]), *([f"{v:.3g}" for v in row.values()] for row in history)]
        notes = config.training.get("notes", [])
        return summary_html(f"Classifier {self.name}", sentences, cells, notes)

    @property
    def _takes_recorded_times(self) -> bool:
        arm = self._config.times
        return (
            arm is not None
            and (arm.use, arm.source) == (INPUT, RECORDED)
            and arm.control != SURFACE
        )

    def _with_gaze(self, texts: Sequence[Tokenised], seed: int) -> list[Tokenised]:
        """The texts, with generated scanpaths or times where they lack what the model needs."""
        model = self._model
        if model.times and model.times.arm.use == INPUT:
            lacks_times = self._takes_recorded_times and any(t.times is None for t in texts)
            if lacks_times and not self._has_warned_of_times:
                warnings.warn(
                    "This classifier takes recorded reading times as an input, but some of these "
                    "texts have none. They get a generator's predicted times instead, so the "
                    "classifier may do worse on them.",
                    stacklevel=2,
                )
                self._has_warned_of_times = True
            return model.times(texts, seed)
        if model.arm == "real" and not self._stand_in and not all(t.scanpaths for t in texts):
            warnings.warn(
                "This classifier was trained on recorded scanpaths, but some of these texts have "
                "none. They get synthetic scanpaths from a bundled generator instead.",
                stacklevel=2,
            )
            self._stand_in = GeneratorModel.load(self._config.stand_in, model.encoder.device)
        return with_generated(texts, self._stand_in or generator_of(model), self._config.n, seed)

    def predict(
        self,
        texts: TextSource,
        *,
        seed: int = 0,
        truncate: bool = False,
        text_column: str | None = None,
        pair_column: str | None = None,
    ) -> pl.DataFrame:
        """Predict each text's class or value.

        Args:
            texts: A list of strings or of pairs of strings, a data frame, or the name of a file, a
                study or a task of the GLUE benchmark. For a GLUE task, the development set is used.
            seed: The random seed for the scanpaths that the classifier reads along.
            truncate: Whether to cut off texts that are too long for the encoder. Otherwise, such a
                text causes an error.
            text_column: The column that contains the texts. By default it is the column that was
                used in training, or else `text`.
            pair_column: The column that contains the second text of each pair. By default it is the
                column that was used in training, or else `text_pair`.

        Returns:
            The table of texts, with an added column `prediction`. Unless the task is a regression,
            there is also a column `probability_CLASS` for each class. If the table already has a
            column with one of these names, that column gets the prefix `earlier_`.
        """
        return TextLogits(self, texts, Columns(text_column, pair_column), seed, truncate).table()

    def evaluate(
        self,
        texts: TextSource,
        *,
        seed: int = 0,
        truncate: bool = False,
        text_column: str | None = None,
        pair_column: str | None = None,
        label_column: str | None = None,
    ) -> pl.DataFrame:
        """Score the predictions on labelled texts.

        Three kinds of text are left out, with a warning: texts that the classifier was trained on,
        texts whose recordings its generator was trained on, and texts that the label -1 marks as
        unlabelled.

        Args:
            texts: Texts with labels, in any of the forms that `predict` accepts.
            seed: The random seed for the scanpaths that the classifier reads along.
            truncate: Whether to cut off texts that are too long for the encoder. Otherwise, such a
                text causes an error.
            text_column: The column that contains the texts, as for `predict`.
            pair_column: The column that contains the second text of each pair, as for `predict`.
            label_column: The column that contains the labels. By default it is the column that was
                used in training, or else `label`.

        Returns:
            A table with a row for each `measure`. A row has the `estimate`, the `low` and `high`
            ends of its 95% bootstrap interval, and the number of `texts`. The measures are
            `accuracy`, `macro_f1` and `matthews` (the Matthews correlation), and with two classes
            also `f1` and `roc_auc`. For a regression, they are `spearman`, `pearson` and `rmse`
            (the root mean squared error).

        Raises:
            GazelensError: If no text is left to score.
        """
        columns = Columns(text_column, pair_column, label_column)
        return TextLogits(self, texts, columns, seed, truncate).scores()


class TextLogits:
    """A classifier's logits for some texts."""

    def __init__(
        self,
        classifier: Classifier,
        source: TextSource,
        columns: Columns,
        seed: int,
        truncate: bool,
    ) -> None:
        self._config, self._trained_on = classifier._config, classifier._trained_on
        model, tokenizer = classifier._model, classifier._tokenizer
        self.texts = open_texts(source, columns, remembered=self._config.columns)
        if self._config.pairs is not None:
            check_pairs(self.texts.examples, self._config.pairs)
        limit, language = classifier._limit, self._config.language
        tokenised, notes = tokenise(self.texts, tokenizer, limit, truncate, language)
        for note in self.texts.notes + notes:
            warnings.warn(note, stacklevel=3)
        if model.arm == "real":
            tokenised = with_recordings(tokenised, self.texts)
        elif classifier._takes_recorded_times:
            tokenised = with_study_times(tokenised, self.texts, RECORDED)
        tokenised = classifier._with_gaze(tokenised, seed)
        self._logits = predict_logits(model, tokenised, tokenizer.pad_token_id, seed).double()

    def table(self) -> pl.DataFrame:
        """The texts' table, with the predictions."""
        predictions = self._prediction_columns()
        return free_column_names(self.texts.rows, predictions.columns, "earlier_").hstack(
            predictions
        )

    def scores(self) -> pl.DataFrame:
        """The scores on those texts that have a label and were not used in any training."""
        texts = replace(self.texts, notes=[])
        if not self._config.takes_minus_one:
            texts = without_unlabelled(texts)
        examples, notes = texts.examples, list(texts.notes)
        by_index = self._config.whole is not None  # A `Trainer` takes labels as indices.
        targets = np.array(targets_of(examples, self._config.classes, by_index=by_index))
        is_fair = np.ones(len(examples), dtype=bool)
        trained_on = self._trained_on
        if trained_on is None:
            notes.append(
                "gazelens cannot check whether the classifier was trained on any of these texts, "
                "because the .training-digests file beside its folder is missing or belongs to "
                "another model. If you moved the folder, move that file with it."
            )
        seen = unfair_tests(examples, self._config.generator_texts)
        for is_unfair, problem in (seen, repeats_of(examples, trained_on or ())):
            is_fair &= ~np.array(is_unfair)
            if not is_fair.any():
                raise GazelensError(problem)
            if any(is_unfair):
                notes.append(f"{problem} Only the other texts are scored.")
        for note in notes + absent_classes(
            self._config.classes, targets[is_fair].tolist(), "scored"
        ):
            warnings.warn(note, stacklevel=3)
        row_of = {example: row for row, example in enumerate(self.texts.examples)}
        logits = self._logits[[row_of[example] for example in examples]].numpy()
        return scores_with_intervals(logits[is_fair], targets[is_fair])

    def logits_and_targets(self) -> tuple[np.ndarray, np.ndarray]:
        """For all the texts. It is an error if the generator was trained on any of them."""
        check_unseen(self.texts.examples, self._config.generator_texts)
        return self._logits.numpy(), np.array(targets_of(self.texts.examples, self._config.classes))

    def _prediction_columns(self) -> pl.DataFrame:
        classes = self._config.classes
        if not classes:
            return pl.DataFrame({"prediction": self._logits[:, 0].numpy().round(_DECIMALS)})
        predicted = [classes[index] for index in self._logits.argmax(dim=1).tolist()]
        probabilities = self._logits.softmax(dim=1).numpy().round(_DECIMALS)
        by_class = {f"probability_{name}": probabilities[:, i] for i, name in enumerate(classes)}
        return pl.DataFrame({"prediction": predicted, **by_class})


def with_generated(
    texts: Sequence[Tokenised], generator: GeneratorModel | None, n: int, seed: int
) -> list[Tokenised]:
    """Give `n` of the generator's scanpaths to each text that has none.

    As in training, the scanpaths are not steered towards the predicted reading time (see `pace`),
    because a classifier uses only the order of the fixated words.
    """
    if generator is None:
        return list(texts)
    lacking = [(text.words, text.language) for text in texts if not text.scanpaths]
    sampled = iter(generator.fixated_words(lacking, n, seed))
    return [text if text.scanpaths else replace(text, scanpaths=next(sampled)) for text in texts]


@torch.no_grad()
def predict_logits(
    model: ScanpathModel, texts: Sequence[Tokenised], pad_token: int | None, seed: int
) -> Tensor:
    """(text, output), for texts that have the scanpaths or times which the model needs."""
    model.train(False)
    lengths = [len(text) for text in texts]
    batches = track(batches_by_length(lengths, token_budget(model.encoder.device)), "Predicting")
    logits_of: dict[int, Tensor] = {}
    if model.head is None or model.auxiliary or isinstance(model.encoder, CachedEncoder):
        for indices in batches:
            logits = model(**collate([texts[index] for index in indices], pad_token, seed)).logits
            logits_of.update(zip(indices, logits.cpu(), strict=True))
    else:
        # The GRU's steps are small, so it takes larger batches than the encoder, in the same order.
        states = _encoder_states(model, ([texts[i] for i in batch] for batch in batches), pad_token)
        for indices in batches_by_length(lengths, GRU_BUDGET):
            own_states = pad_sequence([next(states) for _ in indices], batch_first=True)
            inputs = head_inputs([texts[index] for index in indices], seed)
            logits_of.update(
                zip(indices, model.head(own_states, **inputs).logits.cpu(), strict=True)
            )
    return torch.stack([logits_of[index] for index in range(len(texts))])


def _encoder_states(
    model: ScanpathModel, batches: Iterable[list[Tokenised]], pad_token: int | None
) -> Iterator[Tensor]:
    """Each text's last states, as (token, feature)."""
    for texts in batches:
        inputs = padded([text.inputs for text in texts], pad_token)
        inputs = {name: value.to(model.encoder.device) for name, value in inputs.items()}
        states = model.encoder.base_model(**inputs).last_hidden_state
        yield from (own[: len(text)] for own, text in zip(states, texts, strict=True))


def check_pairs(examples: list[Example], pairs: bool) -> None:
    for example in examples:
        if (len(example.parts) == 2) != pairs:
            raise GazelensError(
                f"{example.place}: the classifier takes pairs of texts, but this is a single "
                "text. Put the second text in a column 'text_pair', or name its column with "
                f"{spell('pair_column')}."
                if pairs
                else f"{example.place}: the classifier takes single texts, but this is a pair. "
                "Leave out the second text."
            )


def unfair_tests(examples: Sequence[Example], digests: list[str]) -> tuple[list[bool], str]:
    """Which test texts the generator learnt from, and a message that says so."""
    is_seen = seen_by_generator(examples, digests)
    return is_seen.tolist(), (
        f"The classifier's generator was trained on recordings of {int(is_seen.sum()):,} of "
        f"these texts (first at {examples[int(is_seen.argmax())].place}). A score on such "
        "texts would not be a fair test."
    )


def check_unseen(examples: Sequence[Example], digests: list[str]) -> None:
    is_seen, problem = unfair_tests(examples, digests)
    if any(is_seen):
        raise GazelensError(problem)


def seen_by_generator(examples: Sequence[Example], digests: list[str]) -> NDArray[np.bool_]:
    """For each example, whether the generator learnt from recordings of one of its texts."""
    seen = set(digests)
    if not seen:
        return np.zeros(len(examples), dtype=bool)
    return np.array([any(text_digest(part) in seen for part in e.parts) for e in examples], bool)
