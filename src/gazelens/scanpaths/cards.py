"""Model cards."""

import json
from collections.abc import Mapping

from gazelens.errors import count
from gazelens.scanpaths.provenance import Provenance

PLAIN = "It is a plain `transformers` model, and needs no scanpaths to predict."
ALONG_SCANPATHS = (
    "A gated recurrent unit (GRU) reads the encoder's hidden states in the order of each "
    "scanpath, and the logits are averaged over the scanpaths (Deng, Prasse, Reich, Scheffer and "
    "Jäger 2023)."
)
WITH_TIMES = "It averages the words' hidden states, with weights from a layer of attention."


def generator_card(
    encoder: str | None, training: Mapping[str, object], provenance: Provenance
) -> str:
    """An `encoder` that ends in a slash is a folder inside the generator's."""
    credits = "\n".join(f"- {line}" for line in provenance.corpora) or "It used no recordings."
    warning = "\n\nSome of this gaze was **simulated**." if provenance.simulated else ""
    architecture = (
        "It follows Eyettention (Deng, Reich, Prasse, Haller, Scheffer and Jäger 2023), on the\n"
        f"frozen encoder `{encoder}`."
        if encoder
        else "It predicts each word's reading times from its length, frequency, punctuation,\n"
        "repeats and neighbours, and uses those times to choose each saccade."
    )
    hub_id = None if not encoder or encoder.endswith("/") else encoder
    texts, readers = count(len(provenance.texts), "text"), count(len(provenance.people), "reader")
    return f"""{_front_matter(hub_id, "eye-tracking")}
# Scanpath generator

This model simulates reading: it generates a sequence of fixations on a text's words, with their
durations.
{architecture}
Load it with `gazelens.ScanpathGenerator(FOLDER)`.

## Training data

{credits}{warning}

It was trained on {texts} and {readers}, whose hashes are listed in `gazelens.json`.
Do not use those texts to evaluate this generator, or a classifier that uses its scanpaths.

## Limits

The output is synthetic, so it is not evidence about how people read. The generator imitates the
languages, layouts and tasks of its training data. It does not know where a text's lines break, or
what question a reader has in mind.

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

This model predicts {output} for a text. It was trained with {trained_with}.
{architecture}
Load it with `gazelens.Classifier(FOLDER)`.

{_training_section(training)}"""


def answering_card(encoder: str | None, training: Mapping[str, object]) -> str:
    return f"""{_front_matter(encoder, "question-answering")}
# Question-answering model

This model finds the span of a text that answers a question. It is a plain `transformers` model.

{_training_section(training)}"""


def _front_matter(encoder: str | None, tag: str) -> str:
    base_model = f"base_model: {json.dumps(encoder)}\n" if encoder else ""
    return f"---\nlibrary_name: gazelens\n{base_model}tags: [{tag}]\n---\n"


def _training_section(training: Mapping[str, object]) -> str:
    summary = {key: value for key, value in training.items() if key != "history"}
    return f"## Training\n\n```json\n{json.dumps(summary, indent=1, ensure_ascii=False)}\n```\n"
