"""A trained classifier, and its folder."""

import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch

from gazelens.compare.predictions import scores_with_intervals
from gazelens.datasets.texts import TextSource, open_texts
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.delimited import column_name
from gazelens.formats.examples import Columns, Example
from gazelens.formats.labels import targets_of
from gazelens.models import folder, heads, loading
from gazelens.scanpaths.cards import classifier_card
from gazelens.scanpaths.classifier_model import ARMS, GENERATED, ClassifierModel
from gazelens.scanpaths.generator_model import EYETTENTION, GeneratorModel
from gazelens.scanpaths.provenance import text_mark
from gazelens.scanpaths.tokens import tokenise, with_recordings

KIND = "classifier"
_ENCODER, _GENERATOR, _READER = "encoder", "generator", "reader.safetensors"


@dataclass
class ClassifierConfig:
    classes: list[str]
    """None at all for regression."""
    scanpaths: str
    n: int
    plain: bool
    """Whether the folder is a `transformers` classifier, which predicts without scanpaths."""
    pairs: bool
    columns: Columns
    encoder: str | None
    training: dict[str, Any] = field(default_factory=dict)
    generator_texts: list[str] = field(default_factory=list)
    """Digests of the texts whose recordings its generator learnt from."""
    language: str | None = None
    """Of texts that name none."""
    stand_in: str = EYETTENTION
    """For the arm `real`. Folders of version 1 name none, and had this as their default."""


class Classifier:
    """A model that `train_classifier` made, from its folder or Hugging Face id."""

    def __init__(self, model: PathLike, *, device: str | None = None) -> None:
        self.name = os.fspath(model)
        place, self._config = folder.open_folder(model, KIND, ClassifierConfig)
        self._model = _load(place, self._config, loading.choose_device(device))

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
        """The texts' table with a `prediction`, and a `probability_…` for each class.

        `texts` is a list of strings or of pairs, a data frame, or the name of a file, a study or a
        GLUE task (its development set). `seed` chooses the scanpaths. A text that is too long for
        the encoder is an error unless `truncate` is set.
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
        """Accuracy and other measures on labelled texts, each with a 95% interval."""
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
        self._config, model = classifier._config, classifier._model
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
        """Columns of earlier predictions stay, with `earlier_` before their names."""
        classes, rows = self._config.classes, self.texts.rows
        added: dict[str, Any] = {"prediction": self._logits[:, 0].numpy().round(5)}
        if classes:
            added["prediction"] = [classes[index] for index in self._logits.argmax(dim=1).tolist()]
            shares = self._logits.softmax(dim=1).numpy().round(5).T
            added |= {f"probability_{name}": own for name, own in zip(classes, shares, strict=True)}
        for name in rows.columns:
            renamed = name
            while column_name(renamed) in map(column_name, added) or (
                renamed != name and renamed in rows.columns
            ):
                renamed = f"earlier_{renamed}"
            rows = rows.rename({name: renamed})
        return rows.hstack(pl.DataFrame(added))

    def scores(self) -> pl.DataFrame:
        return scores_with_intervals(*self.logits_and_targets(lenient=True))

    def logits_and_targets(self, *, lenient: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Texts that the generator learnt from are an error or, if `lenient`, are left out."""
        examples = self.texts.examples
        targets = np.array(targets_of(examples, self._config.classes))
        seen = {id(example): example for example in seen_by_generator(examples, self._config)}
        if seen:
            why = (
                f"The classifier's generator learnt from recordings of {count(len(seen), 'text')} "
                f"here (first {next(iter(seen.values())).place}), so a score on them would not be "
                "a fair test."
            )
            if not lenient or len(seen) == len(examples):
                raise GazelensError(why)
            warnings.warn(f"{why} Only the others are scored.", stacklevel=4)
        fair = np.array([id(example) not in seen for example in examples])
        return self._logits.numpy()[fair], targets[fair]


def check_pairs(examples: list[Example], pairs: bool) -> None:
    for example in examples:
        if (len(example.parts) == 2) != pairs:
            raise GazelensError(
                f"{example.place}: the classifier takes pairs of texts, and this is one text. Put "
                "the second under 'text_pair', or name its column with --pair-column."
                if pairs
                else f"{example.place}: the classifier takes single texts, and this is a pair."
            )


def seen_by_generator(examples: list[Example], config: ClassifierConfig) -> list[Example]:
    seen = set(config.generator_texts)
    return [example for example in examples if seen and seen & set(map(text_mark, example.parts))]


def save_classifier(place: Path, model: ClassifierModel, config: ClassifierConfig) -> None:
    """Only a plain classifier lies at the top, where `transformers` would find it."""
    place.mkdir()
    with loading.silenced():
        for part in (model.encoder, model.tokenizer):
            part.save_pretrained(place if config.plain else place / _ENCODER)
    if not config.plain and model.reader is not None:
        folder.save_weights(model.reader, place / _READER)
        if model.core:
            model.core.save(place / _GENERATOR, tuned_with_classifier=model.arm != "frozen")
    reading = ARMS[config.scanpaths]
    card = classifier_card(config.encoder, config.classes, reading, config.plain, config.training)
    folder.write_description(place, KIND, config, card)


def _load(place: Path, config: ClassifierConfig, device: torch.device) -> ClassifierModel:
    if config.scanpaths not in ARMS:
        raise GazelensError(f"{place} has unknown scanpaths, '{config.scanpaths}'.")
    outputs = max(1, len(config.classes))
    if config.plain:
        encoder, tokenizer = heads.load_trained(place), loading.load_tokenizer(place)
        return ClassifierModel(encoder, tokenizer, outputs, "none", 0, True, None).to(device).eval()
    core = (
        GeneratorModel.load(place / _GENERATOR, device) if config.scanpaths in GENERATED else None
    )
    encoder, tokenizer = loading.load_encoder(place / _ENCODER)
    model = ClassifierModel(encoder, tokenizer, outputs, config.scanpaths, config.n, False, core)
    model.stand_in = config.stand_in
    assert model.reader is not None
    folder.load_weights(model.reader, place / _READER)
    return model.to(device).eval()
