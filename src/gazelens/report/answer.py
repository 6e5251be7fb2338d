"""The answer for one model, in sentences computed from its recommendation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.forecast import ASSURANCE
from gazelens.analysis.recommendation import LEAST_LIFT, TIED, USE
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.options import spell
from gazelens.report import wording
from gazelens.report.results import Results
from gazelens.report.wording import format_estimate, format_percent, in_sentence, listing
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
_MOST_NAMED = 5


@dataclass(frozen=True)
class Answer:
    language: str
    model: str
    headline: str
    sentences: list[str]
    """The reasons, each with its caveat."""
    scale: str = ""
    """What the measure means."""
    summary: dict[str, str] = field(default_factory=dict)
    """Its cells in the summary table, by their column."""


def answers(results: Results) -> list[Answer]:
    return [
        _AnswerWriter(results, language, model).answer()
        for language in results.languages
        for model in results.models(language)
    ]


def summary_cells(model_answers: list[Answer], columns: Sequence[str] = SUMMARY) -> list[list[str]]:
    """A header and a row for each language and model, without columns that would be empty."""
    used = [
        column for column in columns if any(answer.summary.get(column) for answer in model_answers)
    ]
    cells = [["Language", "Model", *used]]
    for answer in model_answers:
        summary = [answer.summary.get(column, "") for column in used]
        cells.append([wording.language_name(answer.language), answer.model, *summary])
    return cells


def _names(methods: list[str]) -> str:
    names = [in_sentence(method) for method in methods[:_MOST_NAMED]]
    rest = [count(len(methods) - _MOST_NAMED, "other")] if len(methods) > _MOST_NAMED else []
    return listing(names + rest)


def _lower_end(lead: Estimate) -> float:
    """The least that a lead may be; or its value, if it has no interval."""
    return (lead.value or 0.0) if lead.interval is None else lead.interval.low


class _AnswerWriter:
    def __init__(self, results: Results, language: str, model: str) -> None:
        self._results = results
        self._key = {"language": language, "model": model}
        self._advice = results.advice(language, model)
        self._by_gaze = self._advice.get("by") == GAZE
        self._measure = "lift" if self._by_gaze else "decoding"

    def answer(self) -> Answer:
        language, model = self._key.values()
        if not self._advice.get("items"):
            summary = {"Answer": "Nothing to rank"}
            return Answer(
                language, model, "Nothing can be ranked.", [self._why_nothing()], "", summary
            )
        scale = LIFT_MEANS if self._by_gaze else DECODING_MEANS
        headline = self._headline()
        summary = {"Answer": self._in_brief()}
        if (leader := self._advice["leader"]) is None:
            return Answer(language, model, headline, self._set_aside(), scale, summary)
        summary["Leader"] = f"{source_label(leader)}, {self._score(leader)}"
        summary["Rationales pick"], on_rationales = self._rationales()
        summary["Against baselines"], on_baselines = self._baselines(leader)
        sentences = [self._evidence(leader), *self._more_data(), *self._set_aside()]
        sentences += filter(None, [on_rationales, on_baselines, self._few_correct_predictions()])
        return Answer(language, model, headline, sentences, scale, summary)

    def _few_correct_predictions(self) -> str:
        """Say so if the model's own mistakes are what leaves too few items."""
        performance = self._results.rows("performance", **self._key)[0]
        lacks_data = not self._advice["methods"] and self._advice["reason"] in ("noise", "close")
        if not lacks_data or 2 * performance["kept"] > performance["items"]:
            return ""
        return (
            f"The model is right on only {performance['kept']:,} of "
            f"{count(performance['items'], 'item')}. {spell('target', 'gold')} explains all the "
            "right answers."
        )

    def _in_brief(self) -> str:
        if self._advice["methods"]:
            return self._headline().removesuffix(".")
        if items := self._advice["more_items"]:
            return f"Cannot tell: add about {count(items, 'item')}"
        return "Cannot tell"

    def _why_nothing(self) -> str:
        if not self._results.rows("performance", **self._key)[0]["kept"]:
            least = self._results.settings["min_f1"]
            return (
                f"No prediction reaches an F1 of {least:g}. {spell('min_f1', 0)} compares them "
                f"anyway, and {spell('target', 'gold')} explains the right answers."
            )
        if self._advice.get("reason") == "no_excess":
            return "The controls explain all of this gaze, so no method can add to them."
        return "No item has all of this model's methods, and gaze or a rationale as well."

    def _headline(self) -> str:
        methods = self._advice["methods"]
        if self._advice["outcome"] == USE:
            return f"Use {_names(methods)}."
        if self._advice["outcome"] == TIED:
            return f"Tied: {_names(methods)}."
        return "These data cannot tell which method is best."

    def _row(self, method: str) -> Row:
        return self._results.rows(self._measure, source=method, **self._key)[0]

    def _score(self, method: str) -> str:
        score = Estimate.from_row(self._row(method))
        return format_percent(score) if self._by_gaze else format_estimate(score)

    def _lead(self, method: str, other: str) -> Estimate:
        """The paired difference of `method` minus `other`, which is undefined if there is none."""
        for row in self._results.rows("differences", measure=self._measure, **self._key):
            if row["other_model"] in (None, self._key["model"]):
                if (row["source"], row["other_source"]) == (method, other):
                    return Estimate.from_row(row)
                if (row["source"], row["other_source"]) == (other, method):
                    return Estimate.from_row(row).negated()
        return Estimate()

    def _format_lead(self, lead: Estimate) -> str:
        return (
            wording.format_points(lead) if self._by_gaze else format_estimate(lead, 3, signed=True)
        )

    def _evidence(self, leader: str) -> str:
        advice = self._advice
        name = in_sentence(leader)
        measure = "gaze lift" if self._by_gaze else "ROC-AUC"
        on_items = f"On {count(advice['items'], 'item')}"
        if advice["outcome"] == TIED:
            scores = [
                f"{self._score(m)} for {in_sentence(m)}" for m in advice["methods"][:_MOST_NAMED]
            ]
            return f"{on_items}, {measure} is {listing(scores)}. {self._why_tied(leader)}"
        first = f"{on_items}, {name} has the highest {measure}, {self._score(leader)}"
        if advice["outcome"] == USE:
            return f"{first}, {self._clear_lead(leader)}"
        if advice["undecided"]:
            rival = advice["undecided"][0]
            return f"{first}, which is above chance. But {self._doubt(leader, rival)}"
        return f"{first}. {self._why_not_above_chance(leader)}"

    def _others(self, methods: list[str]) -> list[str]:
        """The remaining methods that took part, best first."""
        rows = self._results.rows(self._measure, **self._key)
        taken = [*methods, *self._advice["undecided"], *self._advice["set_aside"]]
        ranked = sorted(rows, key=lambda row: -(row["estimate"] or 0))
        return [row["source"] for row in ranked if row["source"] not in taken]

    def _clear_lead(self, leader: str) -> str:
        if not (others := self._others([leader])):
            return "which is above chance. There is no other method to compare."
        leads = {other: self._lead(leader, other) for other in others}
        nearest = min(leads, key=lambda other: _lower_end(leads[other]))
        text = (
            "which is above chance and ahead of every other method. Its least certain lead is "
            f"{self._format_lead(leads[nearest])}, over {in_sentence(nearest)}"
        )
        return text + (", and is borderline." if leads[nearest].is_borderline else ".")

    def _why_tied(self, leader: str) -> str:
        methods, undecided = self._advice["methods"], self._advice["undecided"]
        text = f"{'Both' if len(methods) == 2 else 'All'} beat chance, and "
        if self._advice["reason"] == "close":
            text += "these data cannot tell them apart."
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
        leader_name, rival_name = in_sentence(leader), in_sentence(rival)
        size = self._format_lead(self._lead(leader, rival))
        lead = f"the lead of {leader_name} over {rival_name}, {size},"
        return {
            "identical": f"{leader_name} and {rival_name} score exactly alike.",
            "close": f"{lead} may be chance.",
            "controls": f"{lead} depends on which features of the words are controlled for.",
            "blur": f"{lead} may come from blur alone: gaze is blurred, and rewards smooth scores.",
        }[self._advice["reason"]]

    def _why_not_above_chance(self, leader: str) -> str:
        reason = self._advice["reason"]
        row = self._row(leader)
        if reason == "one_paragraph":
            return "One paragraph shows nothing about others. Add more: 25 make a start."
        if reason == "chance":
            return "No method is usefully above chance, and more of the same data will not help."
        strict = format_percent(Estimate.from_row(row, "strict")) if self._by_gaze else ""
        if reason == "controls":
            return (
                f"That depends on the controls: with many more of them it is {strict}, and mere "
                f"features of the words can reach {LEAST_LIFT:.0%}. More of the same gaze is "
                "unlikely to help. Marked rationales may, or a task that makes readers search."
            )
        score = Estimate.from_row(row)
        if score.uninformative:
            return "So wide an interval allows both no effect and a large one."
        if self._by_gaze and score.direction > 0:
            return (
                "That is not clearly above chance once it counts that the best of several methods "
                f"was picked, and that with more controls it is {strict}."
            )
        return "That is not clearly above chance."

    def _more_data(self) -> Iterator[str]:
        """How small an effect these data could have shown, and how many more would show it."""
        advice = self._advice
        if (detectable := advice["detectable"]) is not None:
            size = f"{100 * detectable:.0f} points" if self._by_gaze else f"{detectable:.2f}"
            what = (
                "a difference between two methods"
                if advice["reason"] == "close"
                else "a lead over chance"
            )
            yield (
                f"A study of this size shows {what} of {size} in four cases of five, and "
                "easily misses a smaller one. Halving that takes four times as many items."
                if detectable < (1 if self._by_gaze else 0.5)
                else f"A study of this size could hardly show {what}, however large."
            )
        if (items := advice["more_items"]) is not None:
            text = f"About {count(items, 'more item')}{', with new readers,' * self._by_gaze}"
            if advice["more_readers"] is not None:
                text += f" or {count(advice['more_readers'], 'more reader')} for each of these,"
            yield f"{text} gave an answer in {ASSURANCE:.0%} or more of simulated larger studies."
        elif advice["reason"] == "noise":
            yield (
                "No amount of further data is sure to give an answer, because it may be that no "
                "method has anything to find here."
            )

    def _set_aside(self) -> list[str]:
        if not (methods := self._advice["set_aside"]):
            return []
        return [
            f"Set aside: {_names(methods)}. Such scores follow from a word's spelling or place, "
            "whatever the text says."
        ]

    def _rationales(self) -> tuple[str, str]:
        """For the summary table, and as a sentence."""
        if not self._by_gaze:
            return "", ""
        if (pick := self._advice["rationale_pick"]) is None:
            if self._results.rows("decoding", **self._key):
                return "", ""
            return "", "No rationales (words marked as the evidence) can confirm this."
        relation = {
            "same": "one of these" if self._advice["outcome"] == TIED else "the same",
            "close": "another method, though not clearly",
            "other": "another method",
        }[self._advice["rationales"]]
        if not self._advice["methods"] and self._advice["rationales"] == "same":
            relation = "that leader"
        decoded = Estimate.from_row(self._results.rows("decoding", source=pick, **self._key)[0])
        text = (
            f"Rationales (the words marked as the evidence) pick {relation}: {in_sentence(pick)} "
            f"finds them best, with a ROC-AUC of {format_estimate(decoded)}, "
            "where 0.5 is chance."
        )
        if self._advice["spearman"] is not None:
            agreement = format_estimate(Estimate.from_row(self._advice, "spearman"), 1)
            text += f" The two rankings correlate at {agreement}."
        if self._key["language"] in self._results.settings["recipe_fitted_on"]:
            text += " That is a little optimistic: the gaze recipe was fitted on these rationales."
        mark = "" if self._advice["rationales"] == "same" else " (another)"
        return source_label(pick) + mark, text

    def _baselines(self, leader: str) -> tuple[str, str]:
        """Against the strongest: for the summary table, and as a sentence."""
        leads = {name: self._lead(leader, name) for name in (QUESTION_WORDS, NAMES_AND_NUMBERS)}
        leads = {name: lead for name, lead in leads.items() if lead.value is not None}
        if not self._by_gaze or not leads:
            return "", ""
        hardest = min(leads, key=lambda name: _lower_end(leads[name]))
        lead = leads[hardest]
        marks = "the question's words" if hardest == QUESTION_WORDS else "capitals and numbers"
        text = (
            f"The best baseline without a model simply marks {marks}, and {in_sentence(leader)} "
            f"{wording.comparison_verb(lead)} it: {self._format_lead(lead)}."
        )
        return {1: "ahead", 0: "not clearly ahead", -1: "behind"}[lead.direction], text
