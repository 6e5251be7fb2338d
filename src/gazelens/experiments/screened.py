"""The runs of the screen scale: one encodes a corpus, and the others train on its states."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from gazelens.analysis.metrics import Floats
from gazelens.datasets.texts import Texts, open_texts
from gazelens.experiments.splits import split_of
from gazelens.experiments.store import KEPT, Result, Run
from gazelens.formats.examples import Columns, Example
from gazelens.formats.labels import choose_classes, targets_of
from gazelens.models.loading import choose_device, load_encoder, token_limit
from gazelens.saving import writing
from gazelens.scanpaths.batches import word_vectors
from gazelens.scanpaths.cached import cache_states, load_states, save_states
from gazelens.scanpaths.classifier import check_unseen
from gazelens.scanpaths.generator import ScanpathGenerator
from gazelens.scanpaths.tokens import Tokenised, check_recordings, tokenise, with_recordings
from gazelens.training.frozen import FrozenTask, FrozenTraining
from gazelens.training.splitting import sampling_order


def run_states(run: Run, work: Path, _: list[Path], device: str | None) -> Result:
    """Encode every text that one of the `splits` trains or tests on, each once."""
    encoder, tokenizer = load_encoder(run.places["encoder"])
    limit = token_limit(encoder, tokenizer)
    by_parts: dict[tuple[str, ...], Tokenised] = {}
    for split in run.config["splits"]:
        for dataset in _training_and_test(replace(run, config={"split": split})):
            texts, _notes = tokenise(dataset, tokenizer, limit, truncate=True)
            by_parts |= dict(zip(_parts(dataset.examples), texts, strict=True))
    encoder.to(choose_device(device))
    cache, texts = cache_states(encoder, tokenizer.pad_token_id, list(by_parts.values()))
    with writing(work / KEPT) as scratch:
        save_states(scratch, cache, dict(zip(by_parts, texts, strict=True)))
    return {"texts": len(texts)}


def screened_logits(run: Run, needed: list[Path]) -> tuple[Floats, Floats, int]:
    """Train one arm. Returns the test texts' logits and targets, and how many it trained on.

    `needed` has the folder of the states, and then that of any generator.
    """
    config = run.config
    training, test = _training_and_test(run)
    examples = [*training.examples, *test.examples]
    classes, _ = choose_classes(training.examples, config.get("regression", False))
    targets = np.array(targets_of(examples, classes))
    groups = sampling_order(training.examples, list(targets) if classes else None, config["seed"])
    trained = np.concatenate(groups)[: config.get("examples")]
    tested = np.arange(len(training.examples), len(examples))

    cache, texts = load_states(needed[0], _parts(examples))
    if config["scanpaths"] == "real":
        of_training, of_test = texts[: tested[0]], texts[tested[0] :]
        texts = [*with_recordings(of_training, training), *with_recordings(of_test, test)]
        check_recordings(texts, replace(training, examples=examples))
    generator = ScanpathGenerator(needed[1], device="cpu") if needed[1:] else None
    if generator:
        check_unseen(test.examples, generator._model.config.provenance.texts)

    # A regression is learnt on standardised targets.
    mean, std = (0, 1) if classes else (targets[trained].mean(), targets[trained].std() or 1)
    task = FrozenTask(
        config["scanpaths"],
        cache,
        texts,
        torch.tensor((targets - mean) / std).float(),
        max(1, len(classes)),
        config["n"],
        generator,
        word_vectors(generator._model, texts) if generator else (),
        training=FrozenTraining(
            config["epochs"],
            config["learning_rate"],
            quick=True,
            repeat_texts=config.get("repeat_texts", False),
            supervision_only=config.get("supervision_only", False),
        ),
    )
    logits = task.held_out_logits(trained, tested, config["seed"]) * std + mean
    return logits, targets[tested], len(trained)


def _training_and_test(run: Run) -> tuple[Texts, Texts]:
    training, _, test = split_of(run)
    return open_texts(training, Columns(), training=True), open_texts(test, Columns())


def _parts(examples: Sequence[Example]) -> list[tuple[str, ...]]:
    return [example.parts for example in examples]
