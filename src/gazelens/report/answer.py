"""Which of a model's explanation methods to use: a finding made from its recommendation."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.forecast import ASSURANCE
from gazelens.analysis.recommendation import CANNOT_TELL, LEAST_LIFT, TIED, USE
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.options import spell
from gazelens.report import terms, wording
from gazelens.report.caveats import fitted_caveat
from gazelens.report.finding import Finding, Grounds, clear_direction
from gazelens.report.results import Results
from gazelens.report.wording import format_estimate, format_percent, in_sentence, listing
from gazelens.study.scores import GAZE, NAMES_AND_NUMBERS, QUESTION_WORDS, source_label

LIFT_MEANS = (
    "Gaze lift measures how well a method picks out the words that people looked at for longer "
    "than expected, given each word's length, frequency and position on the page. Ranking the "
    "words at random scores 0%, and ranking them exactly by this extra gaze scores 100%. Gaze is "
    "noisy, so even a good method stays far below 100%."
)
DECODING_MEANS = (
    "This study has no gaze, so methods are ranked by how well they find the rationales. "
    f"{terms.RATIONALE_MEANS} {terms.ROC_AUC_MEANS}"
)
SUMMARY = (
    "Answer",
    "Highest gaze lift",
    "Highest ROC-AUC",
    "Best on rationales",
    "Against baselines",
)
_BASELINES = {QUESTION_WORDS: "the question's words", NAMES_AND_NUMBERS: "capitals and numbers"}
_MOST_NAMED = 5


def answers(results: Results) -> list[Finding]:
    return [
        _AnswerWriter(results, language, model).answer()
        for language in results.languages
        for model in results.models(language)
    ]


def summary_cells(
    model_answers: list[Finding], columns: Sequence[str] = SUMMARY
) -> list[list[str]]:
    """A header and a row for each language and model, without columns that would be empty."""
    used = [
        column for column in columns if any(answer.summary.get(column) for answer in model_answers)
    ]
    cells = [["Language", "Model", *used]]
    for answer in model_answers:
        summary = [answer.summary.get(column, "") for column in used]
        cells.append([wording.language_name(answer.language), answer.model, *summary])
    return cells


def summary_terms(results: Results) -> list[str]:
    """What one must know to read the `summary_cells`."""
    ranked = {row["by"] for row in results.rows("recommendation") if row["items"]}
    scales = [LIFT_MEANS if by == GAZE else DECODING_MEANS for by in sorted(ranked)]
    methods = terms.abbreviations(key.source for key in results.scores)
    return list(filter(None, [*scales, methods]))


def _names(methods: list[str], word: str = "and", name: Callable[[str], str] = in_sentence) -> str:
    rest = [count(len(methods) - _MOST_NAMED, "other")] if len(methods) > _MOST_NAMED else []
    return listing([*map(name, methods[:_MOST_NAMED]), *rest], word)


class _AnswerWriter:
    def __init__(self, results: Results, language: str, model: str) -> None:
        self._results, self._language, self._model = results, language, model
        self._grounds = Grounds(results, "method", language, model)
        self._advice = next(iter(self._grounds.rows("recommendation", model=model)), {})
        self._by_gaze = self._advice.get("by") == GAZE
        self._measure = "lift" if self._by_gaze else "decoding"
        self._measure_name = "gaze lift" if self._by_gaze else "ROC-AUC"
        rows = self._grounds.rows(self._measure, model=model)
        self._rows = {r["source"]: r for r in sorted(rows, key=lambda r: -(r["estimate"] or 0))}

    def answer(self) -> Finding:
        finding = self._grounds.finding
        if not self._advice.get("items"):
            headline, summary = "No method can be ranked.", {"Answer": "Nothing to rank"}
            return finding(CANNOT_TELL, headline, self._why_nothing(), summary=summary)
        named = self._advice["methods"][:_MOST_NAMED]
        scale = [
            LIFT_MEANS if self._by_gaze else DECODING_MEANS,
            terms.abbreviations(method for method in self._rows if method not in named),
        ]
        summary, sentences = {"Answer": self._in_brief()}, [self._excluded()]
        if (leader := self._advice["leader"]) is not None:
            top = f"{source_label(leader)}{self._among(leader)}, {self._score(leader)}"
            summary[f"Highest {self._measure_name}"] = top
            summary["Best on rationales"], on_rationales = self._rationales()
            summary["Against baselines"], on_baselines = self._baselines(leader)
            sentences = [*self._reasons(leader), *self._more_data(), *sentences]
            sentences += [on_rationales, on_baselines, self._few_correct_predictions()]
            sentences.append(self._on_faithfulness())
        return finding(
            self._advice["outcome"],
            self._headline(),
            *sentences,
            scale=" ".join(filter(None, scale)),
            summary=summary,
        )

    def _headline(self) -> str:
        if not (methods := self._advice["methods"]):
            return "These data cannot tell which method is best."
        tie = ": no single method is clearly best" if self._advice["outcome"] == TIED else ""
        return f"Use {_names(methods, 'or', terms.spelled_out)}{tie}."

    def _in_brief(self) -> str:
        if methods := self._advice["methods"]:
            return f"Use {_names(methods, 'or')}"
        if items := self._advice["more_items"]:
            return f"Cannot tell: add about {count(items, 'item')}"
        return "Cannot tell"

    def _performance(self) -> Row:
        return self._grounds.rows("performance", model=self._model)[0]

    def _ways_to_keep_items(self) -> str:
        """Only a model that the audit runs can be explained on another answer."""
        text = f"To include its wrong predictions too, add {spell('min_f1', 0)}."
        if self._results.was_run(self._model):
            text += f" To explain the right answers instead, add {spell('target', 'gold')}."
        return text

    def _on_faithfulness(self) -> str:
        text = (
            "This ranking shows which method agrees with people. It does not show whether a method "
            "is faithful, that is, whether the model really depends on the words that it picks."
        )
        if self._results.was_run(self._model) and not self._results.settings["faithfulness"]:
            return f"{text} To test that, add {spell('faithfulness', True)}."
        return text

    def _few_correct_predictions(self) -> str:
        """Say so if the model's own mistakes are what leaves too few items."""
        performance = self._performance()
        lacks_data = not self._advice["methods"] and self._advice["reason"] in ("noise", "close")
        if not lacks_data or 2 * performance["kept"] > performance["items"]:
            return ""
        return (
            f"The model is right on only {performance['kept']:,} of "
            f"{count(performance['items'], 'item')}, and the others were left out. "
            f"{self._ways_to_keep_items()}"
        )

    def _why_nothing(self) -> str:
        if not self._performance()["kept"]:
            least = self._results.settings["min_f1"]
            return (
                f"None of the model's predictions reaches an F1 of {least:g}. {terms.F1_MEANS} "
                f"{self._ways_to_keep_items()}"
            )
        if self._advice.get("reason") == "no_excess":
            return (
                "Features of the words, such as length and frequency, explain all of this gaze, so "
                "no method can add to them."
            )
        return "No item has both scores from all of this model's methods and gaze or marked words."

    def _score(self, method: str) -> str:
        score = Estimate.from_row(self._rows[method])
        return format_percent(score) if self._by_gaze else format_estimate(score, 3)

    def _lead(self, method: str, other: str) -> Row | None:
        return self._grounds.difference(self._measure, method, other)

    def _size(self, lead: Row) -> str:
        size = Estimate.from_row(lead)
        if self._by_gaze:
            return wording.format_points(size)
        return format_estimate(size, 3, signed=True)

    def _among(self, leader: str) -> str:
        """An excluded method may score higher than the leader."""
        return "" if leader == next(iter(self._rows)) else " (of the methods that are not excluded)"

    def _reasons(self, leader: str) -> Iterator[str]:
        advice = self._advice
        opening = (
            f"On {count(advice['items'], 'item')}, {in_sentence(leader)} has the highest "
            f"{self._measure_name}{self._among(leader)}, {self._score(leader)}"
        )
        if not (advice["methods"] or advice["undecided"]):
            yield f"{opening}. {self._why_not_above_chance(leader)}"
            return
        tied = advice["methods"][1:]
        text = f"{opening}, which is clearly above chance."
        if tied:
            scores = [f"{in_sentence(m)} at {self._score(m)}" for m in tied[: _MOST_NAMED - 1]]
            text += f" Also above chance {'is' if len(scores) == 1 else 'are'} {listing(scores)}."
        yield text
        yield " ".join(self._doubts(leader, [*tied, *advice["undecided"]][:_MOST_NAMED]))
        yield self._clear_leads(leader)
        if undecided := advice["undecided"]:
            further = " and with more features of the words controlled for" * self._by_gaze
            yield (
                f"The evidence is too weak to recommend {_names(undecided, 'or')}. A method must "
                f"be clearly above chance after correcting for the number of methods{further}."
            )

    def _doubts(self, leader: str, rivals: list[str]) -> Iterator[str]:
        """Each lead that is not clear, with the reason in its own row."""
        by_doubt: dict[str, list[str]] = {}
        for rival in rivals:
            if lead := self._lead(leader, rival):
                doubt = lead["doubt"] or (self._advice["reason"] if rival == rivals[0] else "close")
                by_doubt.setdefault(doubt, []).append(f"{in_sentence(rival)} ({self._size(lead)})")
        for doubt, leads in by_doubt.items():
            yield (
                f"The lead of {in_sentence(leader)} over {listing(leads, 'or')} is not clear, "
                f"because {terms.DOUBTS[doubt]}."
            )

    def _clear_leads(self, leader: str) -> str:
        ranked = [method for method in self._rows if method not in self._advice["set_aside"]]
        if ranked == [leader]:
            return "There is no other method to compare it with."
        leads = {m: lead for m in ranked if m != leader and (lead := self._lead(leader, m))}
        clear = {method: lead for method, lead in leads.items() if clear_direction(lead) > 0}
        sentences = []
        if clear:
            sentences.append(
                f"In paired tests, {in_sentence(leader)} is clearly ahead of {_names([*clear])}."
            )
        if clear and self._advice["outcome"] == USE:
            nearest = min(clear, key=lambda method: clear[method]["low"])
            is_borderline = Estimate.from_row(clear[nearest]).is_borderline
            sentences.append(
                f"Its least certain lead is that over {in_sentence(nearest)} "
                f"({self._size(clear[nearest])}){', which is borderline' * is_borderline}."
            )
        # Methods that are each tied with the leader may still differ from one another.
        sentences += [
            f"Among the others, {in_sentence(first)} is clearly ahead of {in_sentence(second)}."
            for first, second in permutations(self._advice["methods"][1:_MOST_NAMED], 2)
            if clear_direction(self._lead(first, second)) > 0
        ]
        return " ".join(sentences)

    def _why_not_above_chance(self, leader: str) -> str:
        reason, row = self._advice["reason"], self._rows[leader]
        if reason == "one_paragraph":
            return (
                "This study has one paragraph, so the result may not hold for other texts. Use at "
                "least 25."
            )
        if reason == "chance":
            return "That is not usefully above chance, and more of the same data will not help."
        strict = format_percent(Estimate.from_row(row, "strict")) if self._by_gaze else ""
        if reason == "controls":
            return (
                f"With many more features of the words controlled for, it is {strict}. A method "
                f"must reach {LEAST_LIFT:.0%} both ways, because such features alone can get that "
                "far. More of the same gaze is unlikely to help. Try marking the evidence by hand, "
                "or a task in which readers search for an answer."
            )
        score = Estimate.from_row(row)
        if score.uninformative:
            return "Its interval is so wide that it allows both no effect and a large one."
        if score.interval is None or score.interval.low <= (0 if self._by_gaze else 0.5):
            return "That is not clearly above chance."
        text = (
            "Its interval lies above chance, but that is not enough. The result must also hold "
            "after correcting for the number of methods"
        )
        if self._by_gaze:
            return (
                f"{text}, and with more features of the words controlled for, where it is {strict}."
            )
        return f"{text}."

    def _more_data(self) -> Iterator[str]:
        """How small an effect these data could have shown, and how many more would show it."""
        advice = self._advice
        if (detectable := advice["detectable"]) is not None:
            size = f"{100 * detectable:.0f} points" if self._by_gaze else f"{detectable:.2f}"
            is_close = advice["reason"] == "close"
            what = "a difference between two methods" if is_close else "a lead over chance"
            yield (
                f"A study of this size has 80% power to detect {what} of {size}, and can easily "
                "miss a smaller one. To detect half of that, you need four times as many items."
                if detectable < (1 if self._by_gaze else 0.5)
                else f"This study is too small to detect {what}, however large that may be."
            )
        if (items := advice["more_items"]) is not None:
            text = f"about {count(items, 'more item')}{' with new readers' * self._by_gaze}"
            if advice["more_readers"] is not None:
                text += f", or {count(advice['more_readers'], 'more reader')} for each present item"
            yield (
                f"For a clearer answer, add {text}. That was enough in at least {ASSURANCE:.0%} of "
                "simulated studies."
            )
        elif advice["reason"] == "noise":
            yield (
                "More data may not give an answer either, because it is possible that no method "
                "has anything to find here."
            )

    def _excluded(self) -> str:
        if not (methods := self._advice["set_aside"]):
            return ""
        return (
            f"The recommendation excludes {_names(methods)}, whose scores follow almost entirely "
            "from each word's spelling or position, whatever the text says."
        )

    def _rationales(self) -> tuple[str, str]:
        """For the summary table, and as a sentence."""
        if not self._by_gaze:
            return "", ""
        if (pick := self._advice["rationale_pick"]) is None:
            if self._results.rows("decoding", language=self._language, model=self._model):
                return "", ""
            return "", (
                "No rationales (words that people marked as the evidence) are available to check "
                "this against."
            )
        relation = {
            "same": "agree with gaze",
            "close": "favour another method than gaze does, though not clearly",
            "other": "clearly favour another method than gaze does",
        }[self._advice["rationales"]]
        auc = self._grounds.estimate("decoding", model=self._model, source=pick) or Estimate()
        text = (
            f"The rationales (the words that people marked as the evidence) {relation}: "
            f"{in_sentence(pick)} has the highest ROC-AUC for them, {format_estimate(auc, 3)}. "
            f"{terms.ROC_AUC_MEANS}"
        )
        if self._advice["spearman"] is not None:
            agreement = format_estimate(Estimate.from_row(self._advice, "spearman"), 1)
            text += (
                f" The rankings of the methods by gaze and by rationales correlate at {agreement}."
            )
        if caveat := fitted_caveat(self._results, "recommendation", {self._language}):
            text += f" {caveat}"
        mark = "" if self._advice["rationales"] == "same" else " (differs from gaze)"
        return source_label(pick) + mark, text

    def _baselines(self, leader: str) -> tuple[str, str]:
        """Against each of them: for the summary table, and as a sentence."""
        leads = {name: self._lead(leader, name) for name in _BASELINES if self._by_gaze}
        if not (rows := {name: lead for name, lead in leads.items() if lead}):
            return "", ""
        parts = [
            f"{wording.comparison_verb(Estimate.from_row(lead))} the baseline that marks "
            f"{_BASELINES[name]} ({self._size(lead)})"
            for name, lead in rows.items()
        ]
        text = (
            "A baseline ranks the words by a simple rule, without any model. On the same items, "
            f"{in_sentence(leader)} {', and '.join(parts)}."
        )
        worst = min(map(clear_direction, rows.values()))
        return {1: "ahead", 0: "not clearly ahead", -1: "behind"}[worst], text
