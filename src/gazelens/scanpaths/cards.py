"""Model cards."""

import json
from collections.abc import Mapping

from gazelens.scanpaths.provenance import Provenance

PLAIN = "It is a plain `transformers` model, and needs no scanpaths to predict."
ALONG_SCANPATHS = (
    "A GRU reads the encoder's states in the order of each scanpath, and the logits are averaged "
    "(Deng, Prasse, Reich, Scheffer and Jäger 2023)."
)
WITH_TIMES = "It averages the states of the words, with weights from a layer of attention."


def generator_card(
    encoder: str | None, training: Mapping[str, object], provenance: Provenance
) -> str:
    """An `encoder` that ends in a slash is a folder inside the generator's."""
    credits = "\n".join(f"- {line}" for line in provenance.corpora) or "No recordings."
    warning = "\n\nSome of this gaze was **simulated**." if provenance.simulated else ""
    architecture = (
        "It follows Eyettention (Deng, Reich, Prasse, Haller, Scheffer and Jäger 2023), on the\n"
        f"frozen encoder `{encoder}`."
        if encoder
        else "It predicts each word's reading times from its length, frequency, punctuation,\n"
        "repeats and neighbours, and moves by those times."
    )
    hub_id = None if not encoder or encoder.endswith("/") else encoder
    n_texts, n_readers = len(provenance.texts), len(provenance.people)
    return f"""{_front_matter(hub_id, "eye-tracking")}
# Scanpath generator

Invents the order and durations in which a reader might fixate a text's words.
{architecture}
Load it with `gazelens.ScanpathGenerator(FOLDER)`.

## What it learnt from

{credits}{warning}

It saw {n_texts:,} texts and {n_readers:,} readers; `gazelens.json` lists
their digests. Do not evaluate it, or a classifier that reads along it, on those texts.

## Limits

Its output is synthetic, and no evidence about people. It imitates the languages, layouts and tasks
of its recordings, and knows nothing of line breaks or of a reader's question.

{_training_section(training)}"""


def classifier_card(
    encoder: str | None,
    classes: list[str],
    trained_with: str,
    architecture: str,
    training: Mapping[str, object],
) -> str:
    output = f"one of {len(classes)} classes" if classes else "a number"
    return f"""{_front_matter(encoder, "text-classification")}
# Text classifier

Gives a text {output}. It was trained with {trained_with}. {architecture}
Load it with `gazelens.Classifier(FOLDER)`.

{_training_section(training)}"""


def answering_card(encoder: str | None, training: Mapping[str, object]) -> str:
    return f"""{_front_matter(encoder, "question-answering")}
# Question-answering model

Picks the span of a text that answers a question. It is a plain `transformers` model.

{_training_section(training)}"""


def _front_matter(encoder: str | None, tag: str) -> str:
    base_model = f"base_model: {json.dumps(encoder)}\n" if encoder else ""
    return f"---\nlibrary_name: gazelens\n{base_model}tags: [{tag}]\n---\n"


def _training_section(training: Mapping[str, object]) -> str:
    summary = {key: value for key, value in training.items() if key != "history"}
    return f"## Training\n\n```json\n{json.dumps(summary, indent=1, ensure_ascii=False)}\n```\n"
