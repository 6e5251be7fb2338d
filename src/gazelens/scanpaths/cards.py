"""Model cards."""

import json
from typing import Any

from gazelens.scanpaths.provenance import Provenance


def generator_card(encoder: str | None, training: dict[str, Any], source: Provenance) -> str:
    credits = "\n".join(f"- {line}" for line in source.corpora) or "No recordings."
    warning = "\n\nSome of this gaze was **simulated**." if source.simulated else ""
    how = (
        "It follows Eyettention (Deng, Reich, Prasse, Haller, Scheffer and Jäger 2023), on the\n"
        f"frozen encoder `{encoder}`."
        if encoder
        else "It predicts each word's reading times from its length, frequency, punctuation,\n"
        "repeats and neighbours, and moves by those times."
    )
    hub_id = None if not encoder or encoder.endswith("/") else encoder
    return f"""{_front_matter(hub_id, "eye-tracking")}
# Scanpath generator

Invents the order and durations in which a reader might fixate a text's words.
{how}
Load it with `gazelens.ScanpathGenerator(FOLDER)`.

## What it learnt from

{credits}{warning}

It saw {len(source.texts):,} texts and {len(source.people):,} readers; `gazelens.json` lists
their digests. Do not evaluate it, or a classifier that reads along it, on those texts.

## Limits

Its output is synthetic, and no evidence about people. It imitates the languages, layouts and tasks
of its recordings, and knows nothing of line breaks or of a reader's question.

{_settings(training)}"""


def classifier_card(
    encoder: str | None, labels: list[str], reading: str, plain: bool, training: dict[str, Any]
) -> str:
    gives = f"one of {len(labels)} classes" if labels else "a number"
    use = (
        "It is a plain `transformers` model, and needs no scanpaths to predict."
        if plain
        else "A GRU reads the encoder's states in the order of each scanpath, and the logits are "
        "averaged (Deng, Prasse, Reich, Scheffer and Jäger 2023)."
    )
    return f"""{_front_matter(encoder, "text-classification")}
# Text classifier

Gives a text {gives}. It was trained with {reading}. {use}
Load it with `gazelens.Classifier(FOLDER)`.

{_settings(training)}"""


def answering_card(encoder: str | None, training: dict[str, Any]) -> str:
    return f"""{_front_matter(encoder, "question-answering")}
# Question-answering model

Picks the span of a text that answers a question. It is a plain `transformers` model.

{_settings(training)}"""


def _front_matter(encoder: str | None, tag: str) -> str:
    base = f"base_model: {json.dumps(encoder)}\n" if encoder else ""
    return f"---\nlibrary_name: gazelens\n{base}tags: [{tag}]\n---\n"


def _settings(training: dict[str, Any]) -> str:
    shown = {key: value for key, value in training.items() if key != "history"}
    return f"## Training\n\n```json\n{json.dumps(shown, indent=1, ensure_ascii=False)}\n```\n"
