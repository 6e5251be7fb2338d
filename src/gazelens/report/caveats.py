"""What must go with a table or a figure when it leaves its report."""

from typing import TYPE_CHECKING

from gazelens.errors import count
from gazelens.naming import without_path
from gazelens.report.terms import FITTED
from gazelens.report.wording import filters_used, language_name, listing
from gazelens.study.trackers import POINTERS

if TYPE_CHECKING:
    from gazelens.report.stored import ResultTables

INTERVALS = "Intervals are at 95%, and are not adjusted for the number of comparisons."
DIFFERENT_ITEMS = (
    "Rows of different languages or models, or with different numbers of items, rest on different "
    "items and cannot be compared directly."
)
UNINFORMATIVE = "An uninformative interval allows both no effect and a very large one."
_POINTER = "Readers moved a window over a blurred text, and no eye movement was recorded."

_OF_TABLE = {
    "recommendation": "The choice says which method best matches people. It does not say which is "
    "faithful to the model.",
    "lift": "Gaze lift says where people looked, not whether a method is faithful to the model.",
    "agreement": "Nothing is controlled for, so a source does well merely by favouring long words.",
    "ranking": "The area rewards flat explanations, whatever the gaze, so do not choose a method "
    "by it.",
    "rank_agreement": "These ranks come from an area that rewards flat explanations.",
    "annotators": "ROC-AUC favours graded scores over one annotator's marks, which are 0 or 1.",
    "attention": "Intervals are not corrected for trying many layers and heads.",
    "best_head": "The head was chosen on half of the texts and scored on the other half, so it "
    "rests on fewer texts than the layers do.",
}
_AGAINST_RATIONALES = {"recommendation", "decoding", "eraser", "annotators", "added_value"}
_AGAINST_RATIONALES |= {"readers_per_annotator", "rank_agreement", "breakdowns", "readers"}


def figure_title(results: "ResultTables", language: str, *details: str) -> str:
    about = [without_path(results.study["name"]), language_name(language), *details]
    return ", ".join(about) + " (simulated gaze)" * bool(results.study["simulated"])


def pointer_caveat(results: "ResultTables") -> str:
    return _POINTER * results.is_pointer


def fitted_caveat(results: "ResultTables", table: str, languages: set[str]) -> str:
    is_fitted = languages.intersection(results.settings.get("recipe_fitted_on") or ())
    return FITTED if is_fitted and table in _AGAINST_RATIONALES else ""


def table_caveats(results: "ResultTables", name: str) -> str:
    """For a table of estimates: the data behind it, and what it does not show. Else empty."""
    table = results.tables[name]
    if not {"low", "outcome"}.intersection(table.columns):
        return ""
    sets = [column for column in ("language", "model", "items", "texts") if column in table]
    sentences = [_OF_TABLE.get(name, ""), INTERVALS]
    if "uninformative" in table and table["uninformative"].any():
        sentences.append(UNINFORMATIVE)
    if table.n_unique(sets) > 1:
        sentences.append(DIFFERENT_ITEMS.replace("items", "items" if "items" in table else "texts"))
    if "model" in table and table["model"].count() and (least := _least_f1(results)):
        sentences.append(f"A model counts only where its answer has an F1 of {least:g} or more.")
    if "tracker" in table:
        sentences.append("Each kind of tracker has its own readers, and measures something else.")
        sentences += [f"With the {k}: {_POINTER}" for k in POINTERS if k in table["tracker"]]
    sentences += [fitted_caveat(results, name, set(table["language"])), pointer_caveat(results)]
    return " ".join(filter(None, [*sentences, _data(results)]))


def _least_f1(results: "ResultTables") -> float | None:
    """None unless it left out a prediction."""
    predictions = results.tables.get("predictions")
    if predictions is None or predictions["kept"].all():
        return None
    return results.settings.get("min_f1")


def _data(results: "ResultTables") -> str:
    rows = results.rows("sizes" if "sizes" in results.tables else "tracker")
    people = {row["language"]: row["people"] for row in rows if not row.get("averaged")}
    sizes = [f"{count(n, 'reader')} in {language_name(code)}" for code, n in people.items() if n]
    text = f"Data: {without_path(results.study['name'])}"
    if "tracker" in results.settings or "trackers" not in results.settings:
        text += f", with {listing(sizes)}" if sizes else ""
        text += f". Filters: {filters_used(results.settings)}"
    return f"{text}.{' The gaze is simulated.' * results.study['simulated']}"
