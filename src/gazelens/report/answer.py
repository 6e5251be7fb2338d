"""The answer for one model, in sentences computed from its recommendation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gazelens.compare.estimates import direction
from gazelens.compare.recommendation import LEAST_LIFT, TIED, USE
from gazelens.errors import count
from gazelens.report import wording
from gazelens.report.results import Results, Row
from gazelens.report.wording import figure, in_sentence, listing, percent
from gazelens.study.scores import GAZE, NAMES_AND_NUMBERS, QUESTION_WORDS, source_label

LIFT_MEANS = (
    "Gaze lift is how far a method's top words drew more gaze than their length, frequency and "
    "place explain: 0% is chance, and 100% a perfect order of the words."
)
DECODING_MEANS = (
    "There is no gaze, so methods are ranked by how well they find the rationale, the words marked "
    "as the evidence: a ROC-AUC of 0.5 is chance, and 1 is perfect."
)
SUMMARY = ("Answer", "Leader", "Rationales pick", "Against baselines")
_NAMED = 5


@dataclass(frozen=True)
class Answer:
    language: str
    model: str
    headline: str
    sentences: list[str]
    """The grounds, each with its caveat."""
    scale: str = ""
    """What the figures mean."""
    summary: dict[str, str] = field(default_factory=dict)
    """Its cells in the summary table, by their column."""


def answers(results: Results) -> list[Answer]:
    return [
        _Wording(results, language, model).answer()
        for language in results.languages
        for model in results.models(language)
    ]


def summary_cells(found: list[Answer], columns: Sequence[str] = SUMMARY) -> list[list[str]]:
    """A header and a row for each language and model, without columns that would be empty."""
    used = [column for column in columns if any(answer.summary.get(column) for answer in found)]
    return [["Language", "Model", *used]] + [
        [wording.language_name(a.language), a.model, *(a.summary.get(c, "") for c in used)]
        for a in found
    ]


def _names(methods: list[str], word: str = "and") -> str:
    names = [in_sentence(method) for method in methods[:_NAMED]]
    rest = [count(len(methods) - _NAMED, "other")] if len(methods) > _NAMED else []
    return listing(names + rest, word)


class _Wording:
    def __init__(self, results: Results, language: str, model: str) -> None:
        self._results, self._about = results, {"language": language, "model": model}
        self._choice = next(iter(results.rows("recommendation", **self._about)), {})
        self._by_gaze = self._choice.get("by") == GAZE
        self._measure = "lift" if self._by_gaze else "decoding"

    def answer(self) -> Answer:
        language, model = self._about.values()
        if not self._choice.get("items"):
            summary = {"Answer": "Nothing to rank"}
            return Answer(
                language, model, "Nothing can be ranked.", [self._why_nothing()], "", summary
            )
        scale = LIFT_MEANS if self._by_gaze else DECODING_MEANS
        headline, summary = self._headline(), {"Answer": self._in_brief()}
        if (leader := self._choice["leader"]) is None:
            return Answer(language, model, headline, self._set_aside(), scale, summary)
        summary["Leader"] = f"{source_label(leader)}, {self._figure(leader)}"
        summary["Rationales pick"], on_rationales = self._rationales()
        summary["Against baselines"], on_baselines = self._baselines(leader)
        sentences = [self._grounds(leader), *self._more(), *self._set_aside()]
        sentences += filter(None, [on_rationales, on_baselines, self._on_filter()])
        return Answer(language, model, headline, sentences, scale, summary)

    def _on_filter(self) -> str:
        """Say so if the model's own mistakes are what leaves too few items."""
        performance = self._results.rows("performance", **self._about)[0]
        if not self._choice["more_items"] or 2 * performance["kept"] > performance["items"]:
            return ""
        return (
            f"The model is right on only {performance['kept']:,} of "
            f"{count(performance['items'], 'item')}. --target gold explains all the right answers."
        )

    def _in_brief(self) -> str:
        if self._choice["methods"]:
            return self._headline().removesuffix(".")
        if items := self._choice["more_items"]:
            return f"Cannot tell: add about {count(items, 'item')}"
        return "Cannot tell"

    def _why_nothing(self) -> str:
        if not self._results.rows("performance", **self._about)[0]["kept"]:
            least = self._results.settings["min_f1"]
            return (
                f"No prediction reaches an F1 of {least:g}. --min-f1 0 compares them anyway, and "
                "--target gold explains the right answers."
            )
        if self._choice.get("reason") == "no_excess":
            return "The controls explain all of this gaze, so no method can add to them."
        return "No item has all of this model's methods, and gaze or a rationale as well."

    def _headline(self) -> str:
        methods = self._choice["methods"]
        if self._choice["outcome"] == USE:
            return f"Use {_names(methods)}."
        if self._choice["outcome"] == TIED:
            return f"Tied: {_names(methods)}."
        return "These data cannot tell which method is best."

    def _row(self, method: str) -> Row:
        return self._results.rows(self._measure, source=method, **self._about)[0]

    def _figure(self, method: str) -> str:
        return percent(self._row(method)) if self._by_gaze else figure(self._row(method))

    def _lead(self, method: str, other: str) -> Row:
        rows = self._results.rows("differences", measure=self._measure, **self._about)
        for row in rows:
            if row["other_model"] in (None, self._about["model"]):
                if (row["source"], row["other_source"]) == (method, other):
                    return row
                if (row["source"], row["other_source"]) == (other, method):
                    return wording.negated(row)
        return {}

    def _gap(self, lead: Row) -> str:
        return wording.points(lead) if self._by_gaze else figure(lead, 3, signed=True)

    def _grounds(self, leader: str) -> str:
        choice, name = self._choice, in_sentence(leader)
        measure = "gaze lift" if self._by_gaze else "ROC-AUC"
        on_items = f"On {count(choice['items'], 'item')}"
        if choice["outcome"] == TIED:
            figures = [
                f"{self._figure(m)} for {in_sentence(m)}" for m in choice["methods"][:_NAMED]
            ]
            return f"{on_items}, {measure} is {listing(figures)}. {self._why_tied(leader)}"
        first = f"{on_items}, {name} has the highest {measure}, {self._figure(leader)}"
        if choice["outcome"] == USE:
            return f"{first}, {self._clear_lead(leader)}"
        if choice["undecided"]:
            rival = choice["undecided"][0]
            return f"{first}, which is above chance. But {self._doubt(leader, rival)}"
        return f"{first}. {self._why_not_above_chance(leader)}"

    def _others(self, methods: list[str]) -> list[str]:
        """The remaining methods that took part, best first."""
        rows = self._results.rows(self._measure, **self._about)
        taken = [*methods, *self._choice["undecided"], *self._choice["set_aside"]]
        ranked = sorted(rows, key=lambda row: -(row["estimate"] or 0))
        return [row["source"] for row in ranked if row["source"] not in taken]

    def _clear_lead(self, leader: str) -> str:
        if not (others := self._others([leader])):
            return "which is above chance. There is no other method to compare."
        leads = {other: self._lead(leader, other) for other in others}
        nearest = min(leads, key=lambda other: leads[other]["low"])
        text = (
            "which is above chance and ahead of every other method. Its least certain lead is "
            f"{self._gap(leads[nearest])}, over {in_sentence(nearest)}"
        )
        return text + (", and is borderline." if wording.is_borderline(leads[nearest]) else ".")

    def _why_tied(self, leader: str) -> str:
        methods, undecided = self._choice["methods"], self._choice["undecided"]
        text = f"{'Both' if len(methods) == 2 else 'All'} beat chance, and "
        if self._choice["reason"] == "close":
            text += "these data cannot part them."
        else:
            text += self._doubt(leader, methods[1])
        if behind := self._others(methods):
            text += f" Clearly behind: {_names(behind)}."
        if undecided:
            text += (
                " Not clearly behind, but too weak to recommend once more controls are taken out: "
                f"{_names(undecided)}."
            )
        return text

    def _doubt(self, leader: str, rival: str) -> str:
        ours, theirs = in_sentence(leader), in_sentence(rival)
        lead = f"the lead of {ours} over {theirs}, {self._gap(self._lead(leader, rival))},"
        return {
            "identical": f"{ours} and {theirs} score exactly alike.",
            "close": f"{lead} may be chance.",
            "controls": f"{lead} depends on which features of the words are controlled for.",
            "blur": f"{lead} may come from blur alone: gaze is blurred, and rewards smooth scores.",
        }[self._choice["reason"]]

    def _why_not_above_chance(self, leader: str) -> str:
        reason, row = self._choice["reason"], self._row(leader)
        if reason == "one_paragraph":
            return "One paragraph shows nothing about others. Add more: 25 make a start."
        if reason == "chance":
            return "No method is usefully above chance, and more of the same data will not help."
        strict = percent(wording.gap_of(row, "strict")) if self._by_gaze else ""
        if reason == "controls":
            return (
                f"That depends on the controls: with many more of them it is {strict}, and mere "
                f"features of the words can reach {LEAST_LIFT:.0%}. More of the same gaze is "
                "unlikely to help. Marked rationales may, or a task that makes readers search."
            )
        if row["uninformative"]:
            return "So wide an interval allows both no effect and a large one."
        if self._by_gaze and direction(row) > 0:
            return (
                "That is not clearly above chance once it counts that the best of several methods "
                f"was picked, and that with more controls it is {strict}."
            )
        return "That is not clearly above chance."

    def _more(self) -> list[str]:
        items, readers = self._choice["more_items"], self._choice["more_readers"]
        if items is None:
            return []
        text = f"About {count(items, 'more item')}"
        if readers is not None:
            text += f", or {count(readers, 'more reader')} for each of these,"
        least = f"{100 * LEAST_LIFT:.0f} points" if self._by_gaze else f"{LEAST_LIFT}"
        return [f"{text} would tell, if the gap is as large as it seems and at least {least}."]

    def _set_aside(self) -> list[str]:
        if not (methods := self._choice["set_aside"]):
            return []
        return [
            f"Set aside: {_names(methods)}. Such scores follow from a word's spelling or place, "
            "whatever the text says."
        ]

    def _rationales(self) -> tuple[str, str]:
        """For the summary table, and as a sentence."""
        if not self._by_gaze:
            return "", ""
        if (pick := self._choice["rationale_pick"]) is None:
            if self._results.rows("decoding", **self._about):
                return "", ""
            return "", "No rationales (words marked as the evidence) can confirm this."
        relation = {
            "same": "one of these" if self._choice["outcome"] == TIED else "the same",
            "close": "another method, though not clearly",
            "other": "another method",
        }[self._choice["rationales"]]
        if not self._choice["methods"] and self._choice["rationales"] == "same":
            relation = "that leader"
        decoded = self._results.rows("decoding", source=pick, **self._about)[0]
        text = (
            f"Rationales (the words marked as the evidence) pick {relation}: {in_sentence(pick)} "
            f"finds them best, with a ROC-AUC of {figure(decoded)}, where 0.5 is chance."
        )
        if self._choice["spearman"] is not None:
            agreement = figure(wording.gap_of(self._choice, "spearman"), 1)
            text += f" The two rankings correlate at {agreement}."
        if self._about["language"] in self._results.settings["recipe_fitted_on"]:
            text += " That is a little optimistic: the gaze recipe was fitted on these rationales."
        mark = "" if self._choice["rationales"] == "same" else " (another)"
        return source_label(pick) + mark, text

    def _baselines(self, leader: str) -> tuple[str, str]:
        """Against the strongest: for the summary table, and as a sentence."""
        leads = {name: self._lead(leader, name) for name in (QUESTION_WORDS, NAMES_AND_NUMBERS)}
        if not self._by_gaze or not (leads := {name: row for name, row in leads.items() if row}):
            return "", ""
        hardest = min(leads, key=lambda name: leads[name]["low"] or leads[name]["estimate"])
        lead = leads[hardest]
        marks = "the question's words" if hardest == QUESTION_WORDS else "capitals and numbers"
        text = (
            f"The best baseline without a model simply marks {marks}, and {in_sentence(leader)} "
            f"{wording.standing(lead)} it: {self._gap(lead)}."
        )
        return {1: "ahead", 0: "not clearly ahead", -1: "behind"}[direction(lead)], text
