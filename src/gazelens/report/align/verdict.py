"""Whether a model reads as people do, in sentences that are made from the rows of the tables."""

from collections.abc import Iterator
from dataclasses import dataclass

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.options import spell
from gazelens.report.align import results as outcomes
from gazelens.report.align.results import CEILING, CLEAR, AlignResults, estimate_in
from gazelens.report.finding import Finding, Grounds, clear_direction, paragraphs
from gazelens.report.wording import SIMULATED, format_estimate, listing, number

MEASURE_NAMES = {
    "total_time": "total reading time",
    "gaze_duration": "gaze duration",
    "first_fixation": "first fixation duration",
    "go_past": "go-past time",
}
QUANTITIES = {
    "all_layers": "attention over all layers",
    "best_head": "the best head",
    "gain": "the gain from surprisal",
}
_FORM = "length, frequency, position and punctuation"
_BEYOND_FORM = "beyond what the words' length, frequency and position explain"


@dataclass(frozen=True)
class ModelAnswer:
    overall: Finding
    findings: list[Finding]

    @property
    def language(self) -> str:
        return self.overall.language

    @property
    def model(self) -> str:
        return self.overall.model


def align_findings(results: AlignResults) -> list[Finding]:
    findings = []
    for language in results.languages:
        for answer in answers(results, language):
            findings += [answer.overall, *answer.findings]
        findings += [*on_references(results, language), *on_differences(results, language)]
    return findings


def verdict_sentences(results: AlignResults) -> list[str]:
    simulated = [SIMULATED] if results.study["simulated"] else []
    return [*simulated, *paragraphs(align_findings(results))]


def answers(results: AlignResults, language: str) -> list[ModelAnswer]:
    return [_answer(results, language, model) for model in results.models]


def best_layer(layers: list[Row]) -> Row | None:
    """The one with the highest partial correlation: among the clear ones, if there are any."""
    return max(layers, key=lambda row: (row["outcome"] == CLEAR, row["partial"]), default=None)


def _answer(results: AlignResults, language: str, model: str) -> ModelAnswer:
    def grounds(topic: str) -> Grounds:
        return Grounds(results, topic, language, model)

    def untested(topic: str, why: str) -> Finding:
        on_model = grounds(topic)
        on_model.cite("models", [facts])
        return on_model.finding("untested", f"{topic.capitalize()} was not tested.", why)

    key = {"model": model, "measure": results.measures(language)[0]}
    (facts,) = results.rows("models", model=model)
    findings = []
    if results.rows("attention", language=language, **key):
        findings.append(_on_attention(grounds("attention"), key))
    if not facts["layers"]:
        why = "This model has no attention weights between its tokens."
        findings.append(untested("attention", why))
    if facts["untested"]:
        findings.append(untested("surprisal", _why_untested(facts)))
    if results.rows("surprisal", language=language, **key):
        findings.append(_on_surprisal(grounds("surprisal"), key))
        findings += _on_other_measures(grounds("other_measures"), model)
    return ModelAnswer(_overall(grounds("reads_like_people"), key), findings)


def _overall(grounds: Grounds, key: dict[str, str]) -> Finding:
    layers, heads, gains = (
        {row["outcome"] for row in grounds.rows(table, trained=True, **key, **further)}
        for table, further in (("attention", {"head": None}), ("best_head", {}), ("surprisal", {}))
    )
    time = MEASURE_NAMES[key["measure"]]
    found = ["its surprisal"] * (CLEAR in gains)
    if CLEAR in layers:
        found.insert(0, "its attention")
    elif CLEAR in heads:
        found.insert(0, "one attention head")
    if found:
        verb = "follows" if len(found) == 1 else "follow"
        headline = f"The model reads like people in part: {listing(found)} {verb} {time}"
        return grounds.finding("in_part", f"{headline} {_BEYOND_FORM}.")
    seen = {"attention": layers | heads, "surprisal": gains}
    if tested := [name for name in seen if seen[name] - {outcomes.TOO_FEW}]:
        headline = f"It is not shown that the model's {listing(tested, 'or')} follows {time}"
        return grounds.finding("not_shown", f"{headline} {_BEYOND_FORM}.")
    headline = "This study has too few texts or words to tell whether the model reads like people."
    return grounds.finding("cannot_tell", headline)


def _why_untested(model: Row) -> str:
    if model["untested"] == outcomes.SLOW:
        return (
            "A masked language model must be run once for each token, which here takes about "
            f"{model['surprisal_cost']} times as long as measuring its attention. Pass "
            f"{spell('surprisal', True)} to test it."
        )
    if model["untested"] == outcomes.NO_HEAD:
        return "That needs a model that was trained to predict the next token, or a masked token."
    return f"You switched it off with {spell('surprisal', False)}."


def _on_attention(grounds: Grounds, key: dict[str, str]) -> Finding:
    layers, untrained = (
        grounds.rows("attention", head=None, trained=trained, **key) for trained in (True, False)
    )
    heads = grounds.rows("best_head", trained=True, **key)
    time = MEASURE_NAMES[key["measure"]]
    top, floor = (max(rows, key=lambda row: row["raw"]) for rows in (layers, untrained))
    best = best_layer(layers) or top
    sentences = [
        f"The raw correlation of attention with {time} is highest in layer {top['layer']}, at "
        f"{number(top['raw'])}. In the same model with random weights (the untrained model), it "
        f"reaches {number(floor['raw'])}.",
        f"With the words' {_FORM} controlled for, layer {best['layer']} has a partial correlation "
        f"of {_figure(best, 'partial')}{_why(best)}",
    ]
    sentences += [
        f"The best single head, chosen on {count(head['chosen_on'], 'text')}, is head "
        f"{head['head']} of layer {head['layer']}. On the other {head['texts']:,}, it has a "
        f"partial correlation of {_figure(head, 'partial')}{_why(head)}"
        for head in heads
    ]
    clear = [f"{row['layer']}" for row in layers if row["outcome"] == CLEAR]
    where = [f"layer{'s' * (len(clear) > 1)} {listing(clear)}"] if clear else []
    where += ["its best head" for head in heads if head["outcome"] == CLEAR]
    if where:
        headline = f"Attention follows {time} in {', and in '.join(where)}."
        return grounds.finding(CLEAR, headline, *sentences)
    headline = f"Attention is not shown to follow {time} beyond simple features of the words."
    return grounds.finding("not_shown", headline, *sentences)


def _on_surprisal(grounds: Grounds, key: dict[str, str]) -> Finding:
    row, untrained = grounds.rows("surprisal", **key)
    time = MEASURE_NAMES[row["measure"]]
    name, scale = "Surprisal", "Surprisal is how unexpected a word is to the model, in bits."
    if row["kind"] == "masked":
        name = "Pseudo-surprisal"
        scale = (
            "Pseudo-surprisal is how unexpected a word is to a masked language model, in bits. "
            "Unlike a reader, such a model also sees the words that follow."
        )
    verdict = "not_shown", f"{name} is not shown to help in predicting {time}."
    if row["outcome"] == outcomes.NO_PREDICTOR:
        sentences = [
            f"This model hardly predicts the text: its mean surprisal is {row['bits']:.1f} bits a "
            f"word, and that of an untrained model is {untrained['bits']:.1f}. So any gain from "
            "its surprisal is no sign that it knows the language."
        ]
    elif row["gain"] is None:
        sentences = ["This test needs at least three paragraphs, and more words."]
    else:
        sentences = [
            "Adding it to a regression of reading times changes the log-likelihood of held-out "
            f"texts by {_figure(row, 'gain')} nats (natural log units) per word{_why(row)}",
            f"The untrained model's figure is {_figure(untrained, 'gain')}.",
        ]
    if row["outcome"] == CLEAR:
        verdict = CLEAR, f"{name} helps to predict {time}."
        sentences.append(
            f"Each bit adds {number(row['ms_per_bit'], 1)} ms to the time on its word, and "
            f"{number(row['spillover_ms_per_bit'], 1)} ms to that on the next two words together."
        )
    return grounds.finding(*verdict, *sentences, scale=scale)


def _on_other_measures(grounds: Grounds, model: str) -> Iterator[Finding]:
    _, *others = grounds.rows("surprisal", model=model, trained=True)
    figures = [
        f"{_figure(row, 'gain')} for {MEASURE_NAMES[row['measure']]}"
        + " (which fails a further test)" * (row["outcome"] != CLEAR and (row["low"] or 0) > 0)
        for row in others
        if row["gain"] is not None and row["outcome"] != outcomes.NO_PREDICTOR
    ]
    if not figures:
        return
    verdict = "not_shown", "Surprisal does not clearly help with any other measure of reading."
    if clear := [MEASURE_NAMES[row["measure"]] for row in others if row["outcome"] == CLEAR]:
        verdict = CLEAR, f"Of the other measures, surprisal helps to predict {listing(clear)}."
    yield grounds.finding(*verdict, f"The log-likelihood changes by {listing(figures)}.")


def _figure(row: Row, name: str) -> str:
    """A correlation has two digits, and a gain three."""
    digits = 3 if "gain" in row else 2
    return format_estimate(estimate_in(row, name), digits, signed="gain" in row)


def _why(row: Row) -> str:
    """The end of a sentence that gives the row's figure."""
    name, digits = ("gain", 3) if "gain" in row else ("partial", 2)

    def not_above_zero(low: float) -> str:
        corrected = " after correcting for the number of tests" if low > 0 else ""
        return f"which is not clearly above zero{corrected}."

    match row["outcome"]:
        case outcomes.TOO_FEW:
            return ". That rests on too few texts to hold for others."
        case outcomes.NOISE:
            return f", {not_above_zero(row['low'])}"
        case outcomes.UNTRAINED:
            floor = number(row[name] - row["lead"], digits)
            return f", which is not clearly above the untrained model's {floor}."
        case outcomes.FORM:
            return (
                ", but that may still come from the words' length and frequency. When their "
                f"effects may be curved, it is {_figure(row, 'flexible')}, "
                f"{not_above_zero(row['flexible_low'])}"
            )
        case outcomes.BACKWARDS:
            return ", but in the wrong direction: more surprising words are read faster."
    return ", which is clearly above zero and above the untrained model's figure."


def on_references(results: AlignResults, language: str) -> Iterator[Finding]:
    """What the correlations of attention are to be compared with."""
    if not results.rows("attention", language=language):
        return
    grounds, measure = Grounds(results, "references", language), results.measures(language)[0]
    rows = {row["source"]: row for row in grounds.rows("references", measure=measure)}
    headline = (
        f"For comparison, word length alone correlates with {MEASURE_NAMES[measure]} at "
        f"{number(rows['control_length']['raw'])}, and word rarity (frequency, reversed) at "
        f"{number(rows['control_frequency']['raw'])}."
    )
    unknown = "The noise ceiling, which a perfect predictor would reach, is unknown because"
    if ceiling := rows.get(CEILING):
        detail = (
            "Readers differ, so even a perfect predictor would reach a raw correlation of only "
            f"{_figure(ceiling, 'raw')}, and a partial one of {_figure(ceiling, 'partial')}. This "
            "is the readers' ceiling."
        )
    elif grounds.rows("sizes")[0]["averaged"]:
        detail = f"{unknown} this study has only means over readers."
    else:
        detail = f"{unknown} no text has two readers."
    yield grounds.finding("measured", headline, detail)


def on_differences(results: AlignResults, language: str) -> Iterator[Finding]:
    """Each pair of models, if they are few. Otherwise each model and the next."""
    models, measure = results.models, results.measures(language)[0]
    for place, first in enumerate(models):
        for second in models[place + 1 : None if len(models) <= 3 else place + 2]:
            grounds = Grounds(results, "between_models", language)
            pair = {"model": first, "other_model": second, "layer": None}
            rows = grounds.rows("differences", measure=measure, **pair)
            if rows := [row for row in rows if row["estimate"] is not None]:
                claim = "differ" if any(map(clear_direction, rows)) else "not_shown"
                headline = f"The next figures are those of {first} minus those of {second}."
                yield grounds.finding(claim, headline, *map(_difference, rows))


def _difference(row: Row) -> str:
    side = {
        1: f"{row['model']} is ahead",
        0: "the two do not clearly differ",
        -1: f"{row['other_model']} is ahead",
    }[clear_direction(row)]
    gap = format_estimate(Estimate.from_row(row), 3, signed=True)
    return f"In {QUANTITIES[row['quantity']]}, {side} ({gap})."
