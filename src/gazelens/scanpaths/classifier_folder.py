"""A classifier's folder, as `train_classifier` or transformers' `Trainer` saves it.

`train_classifier` saves the weights of the encoder, the GRU and the generator in separate files. A
`Trainer` can resume only from a single `model.safetensors`, so `save_pretrained` writes all the
weights to that file.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import safetensors.torch
import torch
import transformers
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from gazelens.errors import GazelensError
from gazelens.files import read_text
from gazelens.formats.examples import Columns
from gazelens.models import folder, heads, loading
from gazelens.saving import writing
from gazelens.scanpaths import cards
from gazelens.scanpaths.arms import ARMS, GENERATED, GENERATOR_ARMS, TimesArm
from gazelens.scanpaths.generator_model import EYETTENTION, GeneratorModel

if TYPE_CHECKING:
    from gazelens.scanpaths.modules import ScanpathModel

KIND = "classifier"
_ENCODER_FOLDER, _GENERATOR_FOLDER = "encoder", "generator"
_READER_FILE, _WHOLE_FILE = "reader.safetensors", "model.safetensors"

Model = TypeVar("Model", bound="ScanpathModel")


@dataclass(frozen=True)
class Reading:
    """How a model's texts become its inputs."""

    tokenizer: PreTrainedTokenizerBase | None = None
    language: str | None = None
    max_length: int | None = None


@dataclass
class WholeModel:
    """The further settings that are needed to rebuild a user's own `ScanpathModel`."""

    encoder_class: str
    """Its name in `transformers`."""
    has_pooler: bool
    auxiliary_weight: float
    max_length: int | None
    """The `max_length` of its collator."""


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
    pairs: bool | None
    """Whether it takes pairs of texts. None if that is unknown."""
    columns: Columns
    """The columns of the training table. Prediction looks for the same ones."""
    encoder: str | None
    """The Hugging Face id that it started from, unless that was a folder."""
    training: dict[str, Any] = field(default_factory=dict)
    generator_texts: list[str] = field(default_factory=list)
    """Digests of the texts whose recordings its generator learnt from."""
    language: str | None = None
    """The language to assume for texts that have none."""
    stand_in: str = EYETTENTION
    """The generator for texts without recordings, in the arm `real`. Version 1 names none."""
    negative_labels: bool | None = None
    """Whether a training label was negative, or None if unknown. If none was, -1 is no label."""
    whole: WholeModel | None = None
    """Only in a folder from `save_pretrained`."""
    times: TimesArm | None = None
    """How it uses reading times. Its `scanpaths` are then `none`."""
    training_texts: str | None = None
    """The checksum of the training texts' digests, which are in a file beside the folder."""

    @property
    def trained_with(self) -> str:
        return self.times.description if self.times else ARMS[self.scanpaths]

    @property
    def takes_minus_one(self) -> bool:
        if self.negative_labels is None:
            return not self.classes or any(name.startswith("-") for name in self.classes)
        return self.negative_labels


def learnt_generator(model: "ScanpathModel") -> GeneratorModel | None:
    """The generator whose scanpaths or times the model is trained with."""
    if model.times:
        return model.times.generator if model.times.arm.source == GENERATED else None
    return model.head.generator_model if model.head else None


def describe(model: "ScanpathModel") -> ClassifierConfig:
    """The config of a model from a user's own loop. A class without a name gets its index."""
    labels = sorted((model.config.id2label or {}).items())
    names = [str(name).removeprefix("LABEL_") for _, name in labels]
    head, encoder = model.head, model.encoder
    generator = learnt_generator(model)
    is_frozen = head and generator and not generator.network.start.requires_grad
    known_classes = (c.__name__ for c in type(encoder).__mro__ if hasattr(transformers, c.__name__))
    return ClassifierConfig(
        classes=names if len(names) > 1 else [],
        scanpaths="frozen" if is_frozen else model.arm,
        n=head.n if head else 1,
        plain=model.auxiliary,
        pairs=None,
        columns=Columns(),
        encoder=None if Path(encoder.name_or_path).is_dir() else encoder.name_or_path,
        generator_texts=generator.config.provenance.texts if generator else [],
        times=model.times.arm if model.times else None,
        language=model.reading.language,
        stand_in="default",
        whole=WholeModel(
            next(known_classes),
            getattr(encoder.base_model, "pooler", None) is not None,
            model.auxiliary_weight,
            model.reading.max_length,
        ),
    )


def reader_of(model: "ScanpathModel") -> nn.Module | None:
    """What turns the encoder's states into logits, if the encoder does not do so itself."""
    return model.head.reader if model.head else model.times_head


def save_classifier(
    path: Path,
    model: "ScanpathModel",
    tokenizer: PreTrainedTokenizerBase,
    config: ClassifierConfig,
) -> None:
    """Only a plain classifier is saved at the folder's top level, where `transformers` looks."""
    path.mkdir()
    encoder_path = path if config.plain else path / _ENCODER_FOLDER
    with loading.silenced():
        model.encoder.save_pretrained(encoder_path)
        tokenizer.save_pretrained(encoder_path)
    if not config.plain and (reader := reader_of(model)):
        folder.save_weights(reader, path / _READER_FILE)
        _save_generator(path, model, config)
    folder.write_description(path, KIND, config, _card(config))


def save_whole(path: Path, model: "ScanpathModel", weights: Mapping[str, Tensor]) -> None:
    """The folder may contain an earlier save. Its model card is kept, as it may be the user's."""
    config = describe(model)
    path.mkdir(parents=True, exist_ok=True)
    with loading.silenced():
        model.encoder.config.save_pretrained(path / _ENCODER_FOLDER)
        if model.reading.tokenizer is not None:
            model.reading.tokenizer.save_pretrained(path)
    _save_generator(path, model, config)
    # The copies let tied weights be saved.
    copies = {name: weight.to("cpu", copy=True).contiguous() for name, weight in weights.items()}
    with writing(path / _WHOLE_FILE) as scratch:
        safetensors.torch.save_file(copies, scratch, metadata={"format": "pt"})
    card = read_text(path / folder.CARD) if (path / folder.CARD).exists() else _card(config)
    folder.write_description(path, KIND, config, card)


def _save_generator(path: Path, model: "ScanpathModel", config: ClassifierConfig) -> None:
    if model.head and (generator := model.head.generator_model):
        generator.save(path / _GENERATOR_FOLDER, tuned_with_classifier=config.scanpaths != "frozen")
    elif model.times and model.times.generator:
        model.times.generator.save(path / _GENERATOR_FOLDER, tuned_with_classifier=False)


def _card(config: ClassifierConfig) -> str:
    architecture = cards.WITH_TIMES if config.times else cards.ALONG_SCANPATHS
    if config.plain and not config.whole:
        architecture = cards.PLAIN
    return cards.classifier_card(
        config.encoder, config.classes, config.trained_with, architecture, config.training
    )


def load_model(model_class: type[Model], path: Path, config: ClassifierConfig) -> Model:
    """On the CPU, for evaluation, and with its tokenizer in its `reading`."""
    arm, whole, times = config.scanpaths, config.whole, config.times
    if arm not in ARMS:
        raise GazelensError(
            f"The classifier in {path} uses a kind of scanpaths, '{arm}', that this version of "
            "gazelens does not know. If a newer version saved it, upgrade gazelens."
        )
    if whole:
        encoder, tokenizer = _empty_encoder(path, whole), loading.load_tokenizer(path)
    elif config.plain:
        arm, encoder, tokenizer = "none", heads.load_trained(path), loading.load_tokenizer(path)
    else:
        encoder, tokenizer = loading.load_encoder(path / _ENCODER_FOLDER)
    has_generator = times.has_generator if times else arm in GENERATOR_ARMS
    model = model_class(
        encoder,
        max(1, len(config.classes)),
        scanpaths="joint" if arm == "untrained" else arm,
        generator=path / _GENERATOR_FOLDER if has_generator else None,
        n=config.n,
        times_as=times.use if times else None,
        times=times.source if times else GENERATED,
    )
    if times and model.times:
        model.times.arm = times
    if config.classes:
        model.config.id2label = dict(enumerate(config.classes))
        model.config.label2id = {name: index for index, name in enumerate(config.classes)}
    model.reading = Reading(tokenizer, config.language, whole.max_length if whole else None)
    if whole:
        model.auxiliary_weight = whole.auxiliary_weight
        folder.load_weights(model, path / _WHOLE_FILE)
    elif reader := reader_of(model):
        folder.load_weights(reader, path / _READER_FILE)
    model.train(False)
    return model


def _empty_encoder(path: Path, whole: WholeModel) -> Any:
    encoder_class = getattr(transformers, whole.encoder_class, None)
    if not (isinstance(encoder_class, type) and issubclass(encoder_class, PreTrainedModel)):
        raise GazelensError(
            f"The classifier in {path} needs the model class '{whole.encoder_class}', which the "
            "installed transformers does not have. Install the version of transformers that it "
            "was saved with."
        )
    with loading.loading_errors(str(path), "encoder of"):
        config = transformers.AutoConfig.from_pretrained(
            path / _ENCODER_FOLDER, trust_remote_code=False
        )
        encoder: Any = encoder_class(config).to(torch.float32)
    if not whole.has_pooler and hasattr(encoder.base_model, "pooler"):
        encoder.base_model.pooler = None
    return encoder
