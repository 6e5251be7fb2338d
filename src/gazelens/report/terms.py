"""What the reports' terms and abbreviations mean, in the words that every report uses."""

from collections.abc import Iterable

from gazelens.report.wording import in_sentence, listing
from gazelens.study.scores import source_label

ROC_AUC_MEANS = (
    "ROC-AUC, the area under the receiver operating characteristic curve, is the probability that "
    "a marked word scores higher than an unmarked one: 0.5 is chance, and 1 is perfect."
)
RATIONALE_MEANS = "A rationale is the set of words that people marked as the evidence in a text."
CONTROLS_MEAN = (
    "Controls are word scores that need no recording of the text, such as word length and word "
    "frequency. Gaze is worth collecting only if it tells you more than they do."
)
F1_MEANS = (
    "F1, the harmonic mean of precision and recall, scores a prediction against the right answer "
    "from 0 to 1."
)
FITTED = (
    "The way in which gaze is turned into word scores was tuned on these rationales, so its "
    "agreement with them is a little optimistic."
)
ITEM_MEANS = "An item is one text, with its question if it has one."
BRACKETS_MEAN = "Brackets hold 95% confidence intervals."
DOUBTS = {
    "identical": "the two score exactly alike",
    "close": "it may be due to chance",
    "controls": "it disappears when more features of the words are controlled for",
    "blur": "it may only come from giving neighbouring words similar scores, which imprecise gaze "
    "favours",
}
"""Why a difference in gaze lift is not clear, by a row's `doubt`."""

_FULL_NAMES = {
    "lrp": "layer-wise relevance propagation",
    "attnlrp": "attention-aware layer-wise relevance propagation",
    "shap": "Shapley additive explanations",
    "lime": "local interpretable model-agnostic explanations",
}


def spelled_out(source: str) -> str:
    """A source's name within a sentence, such as `layer-wise relevance propagation (LRP)`."""
    if source.lower() in _FULL_NAMES:
        return f"{_FULL_NAMES[source.lower()]} ({source_label(source)})"
    return in_sentence(source)


def abbreviations(sources: Iterable[str]) -> str:
    """A sentence that spells out the abbreviations among these sources, if there are any."""
    parts = [
        f"{source_label(source)} stands for {_FULL_NAMES[source.lower()]}"
        for source in dict.fromkeys(sources)
        if source.lower() in _FULL_NAMES
    ]
    return f"{listing(parts)}." if parts else ""
