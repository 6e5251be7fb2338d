"""The methods paragraph of `align`."""

from collections.abc import Iterator

from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.align.results import AlignResults
from gazelens.report.align.tables import BASELINES
from gazelens.report.align.verdict import MEASURE_NAMES
from gazelens.report.methods.paragraph import MethodsParagraph, cite
from gazelens.report.methods.shared import model_name, on_selection, on_software, on_study
from gazelens.report.wording import language_name, listing


def align_methods(results: AlignResults) -> MethodsParagraph:
    settings, rows = results.settings, results.rows("sizes")
    sizes = list(map(_size, rows))
    measures = dict.fromkeys(MEASURE_NAMES[name] for row in rows for name in row["measures"])
    counts_skips = settings["count_skips"] and not any(row["averaged"] for row in rows)
    whom = (
        "all of its readers, with 0 for a skip"
        if counts_skips
        else "the readers who did not skip it"
    )
    models = [model_name(model, settings) for model in results.models]
    return MethodsParagraph.of(
        [
            *on_study(results.study, sizes, results.tracker),
            *on_selection(results),
            f"We measured {listing(list(measures))}. A word's time is the mean over {whom}.",
            f"We tested {listing(models)}. As a control, each model also ran untrained, with the "
            f"same architecture and tokenizer and random weights (seed {settings['seed']}).",
            f"Models ran in {settings['dtype']}." if settings.get("dtype") else "",
            *_quantities(results),
            "An effect is called clear only if it passes three tests. First, its 95% interval "
            "lies above zero, also after Bonferroni's correction for the number of layers, for "
            "testing both layers and the best head and, except for the main reading measure, for "
            "the number of measures. Second, the interval lies above the untrained model's figure. "
            "Third, the effect remains under flexible controls, which allow nearly any curve in "
            "length and frequency, and also know the number of tokens and the neighbouring words. "
            "Intervals come from leaving out each paragraph in turn, so they say what to expect of "
            "other texts with these readers. They are not adjusted for the number of models or "
            "languages.",
            on_software(results.versions, with_models=True),
        ]
    )


def _size(row: Row) -> str:
    people = (
        "times that are means over readers" if row["averaged"] else count(row["people"], "reader")
    )
    texts, words = count(row["texts"], "text"), count(row["words"], "word")
    return f"{texts} in {language_name(row['language'])} ({words}, and {people})"


def _quantities(results: AlignResults) -> Iterator[str]:
    settings = results.settings
    if results.tables["attention"].height:
        senders = "the tokens that can attend to it" if settings["visible_only"] else "all tokens"
        yield (
            f"A token's attention is the mean of what it receives from {senders}, and a word's is "
            "the sum over its tokens. The raw figure is Spearman's correlation with reading time "
            "within a text, as a mean over texts. For the partial figure, both sets of ranks are "
            "first regressed on the ranks of length, frequency, position and trailing punctuation."
        )
    if kinds := set(results.tables["surprisal"]["kind"]):
        yield "Surprisal is how unexpected a word is to the model, in bits."
        if kinds - {"masked"}:
            works = cite("pimentel2024compute", "oh2024leading")
            yield f"A decoder's surprisal includes the space that ends the word {works}."
        if "masked" in kinds:
            yield (
                "A masked model predicts each token from its sentence, with the rest of its word "
                f"hidden {cite('kauf2023better')}."
            )
        yield (
            f"A linear model that predicts {BASELINES[settings['baseline']]}, with position and "
            "punctuation, is fitted with and without surprisal, and scored on held-out "
            "paragraphs. It leaves out a text's first two words, and words that nobody fixated."
        )
