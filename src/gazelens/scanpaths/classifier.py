"""A trained classifier, and its folder."""

import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray

from gazelens.analysis.predictions import scores_with_intervals
from gazelens.datasets.texts import TextSource, open_texts
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.examples import Columns, Example
from gazelens.formats.header import column_name
from gazelens.formats.labels import targets_of
from gazelens.models import folder, heads, loading
from gazelens.scanpaths.cards import classifier_card
from gazelens.scanpaths.classifier_model import ARMS, GENERATOR_ARMS, ClassifierModel
from gazelens.scanpaths.generator_model import EYETTENTION, GeneratorModel
from gazelens.scanpaths.provenance import text_digest
from gazelens.scanpaths.tokens import tokenise, with_recordings

KIND = "classifier"
_ENCODER_FOLDER, _GENERATOR_FOLDER = "encoder", "generator"
_GRU_FILE = "reader.safetensors"
_DECIMALS = 5


@dataclass
class ClassifierConfig:
    classes: list[str]
    """Empty for regression."""
    scanpaths: str
    """One of the `ARMS`."""
    n: int
    """Scanpaths for each text."""
    plain: bool
    """Whether the folder is a `transformers` classifier, which predicts without scanpaths."""
    pairs: bool
    """Whether it takes pairs of texts."""
    columns: Columns
    """Those of the training table, which prediction tries too."""
    encoder: str | None
    """The Hugging Face id that it started from, unless that was a folder."""
    training: dict[str, Any] = field(default_factory=dict)
    generator_texts: list[str] = field(default_factory=list)
    """Digests of the texts whose recordings its generator learnt from."""
    language: str | None = None
    """Of texts that name none."""
    stand_in: str = EYETTENTION
    """The generator for texts without recordings, in the arm `real`. Version 1 names none."""


class Classifier:
    """A text classifier or regressor that `train_classifier` made.

    Args:
        model: Its folder or Hugging Face id.
        device: Such as `cpu` or `cuda:1`. By default CUDA if there is one.

    Attributes:
        name: The folder or id that it was loaded from.

    Raises:
        GazelensError: If `model` is not a classifier that gazelens saved.
    """

    def __init__(self, model: PathLike, *, device: str | None = None) -> None:
        self.name = os.fspath(model)
        path, self._config = folder.open_folder(model, KIND, ClassifierConfig)
        self._model = _load_model(path, self._config, loading.choose_device(device))

    def __repr__(self) -> str:
        return f"<Classifier {self.name}, trained with {ARMS[self._config.scanpaths]}>"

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
            texts: A list of strings or of pairs, a data frame, or the name of a file, a study or a
                GLUE task (its development set).
            seed: For the scanpaths.
            truncate: Cut texts that are too long for the encoder. Otherwise they are an error.
            text_column: The column that holds the texts. By default the one used in training, or
                `text`.
            pair_column: The column with a pair's second text. By default the one used in training,
                or `text_pair`.

        Returns:
            The texts' table with a `prediction` and, except in regression, a `probability_CLASS`
            for each class. Columns that had those names get `earlier_` before them.
        """
        return Prediction(self, texts, Columns(text_column, pair_column), seed, truncate).table()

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

        Texts whose recordings the classifier's generator learnt from are left out, with a warning.

        Args:
            texts: As for `predict`, with labels.
            seed: For the scanpaths.
            truncate: Cut texts that are too long for the encoder. Otherwise they are an error.
            text_column: As for `predict`.
            pair_column: As for `predict`.
            label_column: The column that holds the labels. By default the one used in training, or
                `label`.

        Returns:
            A row for each `measure`, with its `estimate`, the `low` and `high` ends of a 95%
            bootstrap interval, and the number of `texts`. The measures are `accuracy`, `macro_f1`
            and `matthews`; with two classes also `f1` and `roc_auc`; and in regression `spearman`,
            `pearson` and `rmse`.

        Raises:
            GazelensError: If the generator learnt from all the texts.
        """
        columns = Columns(text_column, pair_column, label_column)
        return Prediction(self, texts, columns, seed, truncate).scores()


class Prediction:
    """A classifier's logits for some texts."""

    def __init__(
        self,
        classifier: Classifier,
        source: TextSource,
        columns: Columns,
        seed: int,
        truncate: bool,
    ) -> None:
        self._config = classifier._config
        model = classifier._model
        self.texts = open_texts(source, columns, remembered=self._config.columns)
        check_pairs(self.texts.examples, self._config.pairs)
        limit = loading.token_limit(model.encoder, model.tokenizer)
        tokenised, notes = tokenise(
            self.texts, model.tokenizer, limit, truncate, self._config.language
        )
        for note in self.texts.notes + notes:
            warnings.warn(note, stacklevel=3)
        if model.arm == "real":
            tokenised = with_recordings(tokenised, self.texts)
        self._logits = model.predict(tokenised, seed).double()

    def table(self) -> pl.DataFrame:
        """The texts' table, with the predictions."""
        predictions = self._prediction_columns()
        return _free_column_names(self.texts.rows, predictions.columns).hstack(predictions)

    def scores(self) -> pl.DataFrame:
        return scores_with_intervals(*self.logits_and_targets(drop_seen=True))

    def logits_and_targets(self, *, drop_seen: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Texts that the generator learnt from are an error or, with `drop_seen`, are left out."""
        examples = self.texts.examples
        targets = np.array(targets_of(examples, self._config.classes))
        is_seen = seen_by_generator(examples, self._config)
        if is_seen.any():
            problem = (
                "The classifier's generator learnt from recordings of "
                f"{count(int(is_seen.sum()), 'text')} here (first "
                f"{examples[int(is_seen.argmax())].place}), so a score on them would not be a fair "
                "test."
            )
            if not drop_seen or is_seen.all():
                raise GazelensError(problem)
            warnings.warn(f"{problem} Only the others are scored.", stacklevel=4)
        return self._logits.numpy()[~is_seen], targets[~is_seen]

    def _prediction_columns(self) -> pl.DataFrame:
        classes = self._config.classes
        if not classes:
            return pl.DataFrame({"prediction": self._logits[:, 0].numpy().round(_DECIMALS)})
        predicted = [classes[index] for index in self._logits.argmax(dim=1).tolist()]
        probabilities = self._logits.softmax(dim=1).numpy().round(_DECIMALS)
        by_class = {f"probability_{name}": probabilities[:, i] for i, name in enumerate(classes)}
        return pl.DataFrame({"prediction": predicted, **by_class})


def _free_column_names(table: pl.DataFrame, new_names: list[str]) -> pl.DataFrame:
    """Put `earlier_` before the columns that would clash with new ones, as often as it takes."""
    reserved = {column_name(name) for name in new_names}
    for name in table.columns:
        if column_name(name) in reserved:
            renamed = f"earlier_{name}"
            while renamed in table.columns:
                renamed = f"earlier_{renamed}"
            table = table.rename({name: renamed})
    return table


def check_pairs(examples: list[Example], pairs: bool) -> None:
    for example in examples:
        if (len(example.parts) == 2) != pairs:
            raise GazelensError(
                f"{example.place}: the classifier takes pairs of texts, and this is one text. Put "
                "the second under 'text_pair', or name its column with --pair-column."
                if pairs
                else f"{example.place}: the classifier takes single texts, and this is a pair."
            )


def seen_by_generator(examples: list[Example], config: ClassifierConfig) -> NDArray[np.bool_]:
    """For each example, whether the generator learnt from recordings of one of its texts."""
    seen = set(config.generator_texts)
    if not seen:
        return np.zeros(len(examples), dtype=bool)
    return np.array([any(text_digest(part) in seen for part in e.parts) for e in examples], bool)


def save_classifier(path: Path, model: ClassifierModel, config: ClassifierConfig) -> None:
    """Only a plain classifier lies at the top, where `transformers` would find it."""
    path.mkdir()
    encoder_path = path if config.plain else path / _ENCODER_FOLDER
    with loading.silenced():
        model.encoder.save_pretrained(encoder_path)
        model.tokenizer.save_pretrained(encoder_path)
    if not config.plain and model.reader is not None:
        folder.save_weights(model.reader, path / _GRU_FILE)
        if model.generator_model:
            tuned = model.arm != "frozen"
            model.generator_model.save(path / _GENERATOR_FOLDER, tuned_with_classifier=tuned)
    card = classifier_card(
        config.encoder, config.classes, ARMS[config.scanpaths], config.plain, config.training
    )
    folder.write_description(path, KIND, config, card)


def _load_model(path: Path, config: ClassifierConfig, device: torch.device) -> ClassifierModel:
    arm = config.scanpaths
    if arm not in ARMS:
        raise GazelensError(f"{path} has unknown scanpaths, '{arm}'.")
    n_outputs = max(1, len(config.classes))
    if config.plain:
        encoder, tokenizer = heads.load_trained(path), loading.load_tokenizer(path)
        model = ClassifierModel(
            encoder, tokenizer, n_outputs, arm="none", n=0, plain=True, generator=None
        )
        return model.to(device).eval()

    generator = None
    if arm in GENERATOR_ARMS:
        generator = GeneratorModel.load(path / _GENERATOR_FOLDER, device)
    encoder, tokenizer = loading.load_encoder(path / _ENCODER_FOLDER)
    model = ClassifierModel(
        encoder, tokenizer, n_outputs, arm=arm, n=config.n, plain=False, generator=generator
    )
    model.fallback_generator = config.stand_in
    assert model.reader is not None
    folder.load_weights(model.reader, path / _GRU_FILE)
    return model.to(device).eval()
