"""What needs the user's attention in the study that an import has made."""

from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.gaze.screens import gaze_outside_screens
from gazelens.importing.receipt import Receipt
from gazelens.options import spell
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN, is_known

# The languages that Windows saves in its Western European encoding.
_WESTERN = (
    "af br ca cy da de en es et eu fi fo fr ga gd gl id is it lb ms nb nl nn no oc pt sq sv sw"
)


def review_study(study: Study, before: Study, receipt: Receipt) -> None:
    """Add to the receipt. `before` is the study that this import has added to."""
    new_texts = study.texts.join(before.texts, on="text", how="anti", maintain_order="left")
    _check_guessed_encodings(new_texts, receipt)
    if study.screens.height:
        _note_gaze_without_text(study, receipt)
    _note_unknown_languages(study, receipt)


def _check_guessed_encodings(new_texts: pl.DataFrame, receipt: Receipt) -> None:
    """A file does not say which 8-bit encoding it has, so a guess must suit its language."""
    guessed = [entry for entry in receipt.entries if entry.encoding_is_guessed]
    if not guessed:
        return
    for string, language in new_texts["string", "language"].iter_rows():
        words = [word for word in string.split() if not word.isascii()]
        if words and language not in _WESTERN.split():
            name = Path(guessed[0].file).name
            raise GazelensError(
                f"{guessed[0].file} is not UTF-8, and its encoding is uncertain. When it is read "
                f"as Western European text, it contains the word “{words[0]}”. If that word is "
                f"right, pass {spell('encoding', {name: 'cp1252'})}. Otherwise pass the right "
                "encoding in the same way, such as cp1250 for Polish or cp1251 for Russian, or "
                "save the file again as UTF-8."
            )


def _note_gaze_without_text(study: Study, receipt: Receipt) -> None:
    samples, fixations, time = gaze_outside_screens(study)
    all_samples = study.samples.height
    all_time = float(study.fixations["duration"].sum())
    parts = []
    if all_samples:
        parts.append(f"{samples:,} of {count(all_samples, 'sample')}")
    if all_time:
        parts.append(f"{fixations:,} of {count(study.fixations.height, 'fixation')}")
        parts.append(f"{time:,.0f} of {all_time:,.0f} ms of fixation time")
    line = (
        f"Gaze recorded while no text was on the screen: {', '.join(parts)}. Such gaze is kept, "
        "but counts for no word."
    )
    if samples > all_samples / 2 or time > all_time / 2:
        receipt.notes.append(
            f"{line} If that is more than you expect, import the recordings again with "
            f"{spell('replace', True)}, and pass the tracker messages that mark when the text "
            f"appears and disappears with {spell('onset')} and {spell('offset')}."
        )
    else:
        receipt.lines.append(line)


def _note_unknown_languages(study: Study, receipt: Receipt) -> None:
    if UNKNOWN in study.languages:
        receipt.notes.append(
            "The texts' language is unknown, so an audit cannot control for word frequency. "
            f"Repeat the import with the language's code, as in {spell('language', 'en')}."
        )
    receipt.notes += [
        f"gazelens does not know the language '{code}', so an audit cannot control for word "
        "frequency in those texts."
        for code in study.languages
        if not is_known(code)
    ]
