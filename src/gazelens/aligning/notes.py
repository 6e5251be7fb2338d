"""What a reader of the results of `align` should know about the study and the models."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gazelens.aligning.correlations import FEWEST_WORDS, usable_words
from gazelens.aligning.texts import ReadTexts
from gazelens.analysis.metrics import Floats
from gazelens.errors import count
from gazelens.gaze.trackers import webcam_trials
from gazelens.report.wording import language_name
from gazelens.study import Study
from gazelens.study.schema import INFORMATION_SEEKING

if TYPE_CHECKING:
    from gazelens.models.language_model import LanguageModel

_MANY_UNKNOWN = 0.02


def on_study(study: Study, languages: Sequence[ReadTexts]) -> Iterator[str]:
    if INFORMATION_SEEKING in study.trials["task"]:
        yield "Readers searched for the answer to a question, which the model does not see."
    if study.samples.height and any(webcam_trials(study).values()):
        yield (
            "A webcam often places gaze on a neighbouring word, so every effect is weaker here "
            "than with a lab tracker. Compare each effect with the readers' ceiling, which is the "
            "highest correlation to expect given the noise in their gaze."
        )
    for code in sorted(set(study.languages) - {texts.language for texts in languages}):
        yield f"{language_name(code)} is left out, because it has no reading times on words."
    for texts in languages:
        name = language_name(texts.language)
        if not texts.form.has_frequencies:
            yield (
                f"There is no list of word frequencies for {name}, so frequencies were counted in "
                "the study's own texts. Such counts are rough, so a model may get credit merely "
                "for knowing the true frequencies better."
            )
        times = next(iter(texts.times.values()))
        if unusable := sum(usable_words(times[words]) is None for words in texts.words):
            yield (
                f"The tests of attention leave out {count(unusable, 'text')} in {name}. A text "
                f"needs at least {FEWEST_WORDS} words with a reading time, and those times must "
                "not all be equal."
            )
        if unmeasured := int(np.isnan(times).sum()):
            yield (
                f"The results leave out {count(unmeasured, 'word')} in {name} with no reading time."
            )


def on_tokens(
    model: "LanguageModel", texts: ReadTexts, tokens: Floats, unknown: float
) -> Iterator[str]:
    """`unknown` is the share of the tokens that the model does not know."""
    name = language_name(texts.language)
    if unknown > _MANY_UNKNOWN:
        yield (
            f"In {name}, {unknown:.0%} of the tokens are not in the vocabulary of {model.name}. "
            "Choose a model that was trained on this language."
        )
    if long := sum(tokens[words].sum() > model.room for words in texts.words):
        yield (
            f"Because of their length, {model.name} reads some texts in overlapping windows of "
            f"{model.room:,} tokens. This affects {count(int(long), 'text')} in {name}."
        )
