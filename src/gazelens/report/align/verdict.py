"""Whether a model reads as people do, in sentences that are made from the rows of the tables."""

from collections.abc import Iterator
from dataclasses import dataclass

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.options import spell
from gazelens.report.align import results as outcomes
from gazelens.report.align.results import CEILING, CLEAR, AlignResults, estimate_in
from gazelens.report.verdict import Finding
from gazelens.report.wording import SIMULATED, format_estimate, language_name, listing, number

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
_FORM = "length, frequency, place and punctuation"


@dataclass(frozen=True)
class ModelAnswer:
    language: str
    model: str
    headline: str
    findings: list[Finding]


def verdict_sentences(results: AlignResults) -> list[str]:
    sentences = [SIMULATED] if results.study["simulated"] else []
    for language in results.languages:
        name = language_name(language)
        for answer in answers(results, language):
            parts = [f"{finding.headline} {finding.detail}" for finding in answer.findings]
            sentences += [f"{name}, {answer.model}: {answer.headline}", *parts]
        sentences += [f"{name}: {text}" for text in on_references(results, language)]
        sentences += [f"{name}: {text}" for text in on_differences(results, language)]
    return sentences


def answers(results: AlignResults, language: str) -> list[ModelAnswer]:
    return [_answer(results, language, model) for model in results.models]


def best_layer(layers: list[Row]) -> Row | None:
    """The one with the highest partial correlation: among the clear ones, if there are any."""
    return max(layers, key=lambda row: (row["outcome"] == CLEAR, row["partial"]), default=None)


def _answer(results: AlignResults, language: str, model: str) -> ModelAnswer:
    key = {"language": language, "model": model, "measure": results.measures(language)[0]}
    layers = results.rows("attention", head=None, trained=True, **key)
    heads = results.rows("best_head", trained=True, **key)
    gains = results.rows("surprisal", trained=True, **key)
    findings = []
    if layers:
        findings.append(
            _on_attention(layers, heads, results.rows("attention", head=None, trained=False, **key))
        )
    (facts,) = results.rows("models", model=model)
    if not facts["layers"]:
        why = "The model has no weights of attention from each token to each other."
        findings.append(Finding("Attention was not tested.", why))
    if facts["untested"]:
        findings.append(Finding("Surprisal was not tested.", _why_untested(facts)))
    if gains:
        findings.append(_on_surprisal(*results.rows("surprisal", **key)))
        findings += _on_other_measures(results, language, model)

    return ModelAnswer(language, model, _headline(layers, heads, gains), findings)


def _headline(layers: list[Row], heads: list[Row], gains: list[Row]) -> str:
    def outcomes_of(rows: list[Row]) -> set[str]:
        return {row["outcome"] for row in rows}

    found = ["its surprisal"] * (CLEAR in outcomes_of(gains))
    if CLEAR in outcomes_of(layers):
        found.insert(0, "its attention")
    elif CLEAR in outcomes_of(heads):
        found.insert(0, "one attention head")
    if found:
        verb = "follows" if len(found) == 1 else "follow"
        return f"In part: {listing(found)} {verb} reading time beyond the form of the words."
    rows = {"attention": layers + heads, "surprisal": gains}
    if tested := [name for name in rows if outcomes_of(rows[name]) - {outcomes.TOO_FEW}]:
        names = " or ".join(tested)
        return f"No sign that its {names} follows reading time beyond the form of the words."
    return "This study has too few texts or words to tell whether it reads like people."


def _why_untested(model: Row) -> str:
    if model["untested"] == outcomes.SLOW:
        return (
            "A masked model needs a pass for each token, which here takes about "
            f"{model['surprisal_cost']} times as long as its attention. Pass "
            f"{spell('surprisal', True)} to test it."
        )
    if model["untested"] == outcomes.NO_HEAD:
        return "That takes a model that was trained to predict the next token, or a masked one."
    return f"It was switched off with {spell('surprisal', False)}."


def _on_attention(layers: list[Row], heads: list[Row], untrained: list[Row]) -> Finding:
    time = MEASURE_NAMES[layers[0]["measure"]]
    top, floor = (max(rows, key=lambda row: row["raw"]) for rows in (layers, untrained))
    best = best_layer(layers) or top
    detail = (
        f"Its raw correlation with {time} reaches {number(top['raw'])}, in layer {top['layer']}; "
        f"no untrained layer exceeds {number(floor['raw'])}. Once {_FORM} are taken out, "
        f"layer {best['layer']} has {_figure(best, 'partial')}"
    )
    detail += _why(best)
    for head in heads:
        detail += (
            f" The best single head is head {head['head']} of layer {head['layer']}. It was chosen "
            f"on {count(head['chosen_on'], 'text')}, and on the other {head['texts']:,} it has "
            f"{_figure(head, 'partial')}{_why(head)}"
        )
    clear = [f"{row['layer']}" for row in layers if row["outcome"] == CLEAR]
    where = [f"layer{'s' * (len(clear) > 1)} {listing(clear)}"] if clear else []
    where += ["its best head" for head in heads if head["outcome"] == CLEAR]
    if where:
        return Finding(f"Attention follows {time} in {', and in '.join(where)}.", detail)
    return Finding(f"Attention is not shown to follow {time} beyond the words' form.", detail)


def _on_surprisal(row: Row, untrained: Row) -> Finding:
    time = MEASURE_NAMES[row["measure"]]
    name = "Pseudo-surprisal" if row["kind"] == "masked" else "Surprisal"
    unshown = f"{name} is not shown to help in predicting {time}."
    if row["outcome"] == outcomes.NO_PREDICTOR:
        return Finding(
            unshown,
            f"This model hardly predicts the text: a word costs it {row['bits']:.1f} bits, and an "
            f"untrained model {untrained['bits']:.1f}. Whatever its surprisal adds is no sign of "
            "knowing the language.",
        )
    if row["gain"] is None:
        return Finding(unshown, "That test takes at least three paragraphs, and more words.")
    detail = (
        f"On held-out texts it changes the log-likelihood by {_figure(row, 'gain')} nats per word"
        f"{_why(row)} The untrained model's figure is "
        f"{_figure(untrained, 'gain')}."
    )
    if row["outcome"] == CLEAR:
        detail += (
            f" Each bit adds {number(row['ms_per_bit'], 1)} ms to its word, and "
            f"{number(row['spillover_ms_per_bit'], 1)} ms to the next two together."
        )
    if row["kind"] == "masked":
        detail += " A masked model sees the words to the right, which a reader has not yet read."
    return Finding(
        f"{name} helps to predict {time}." if row["outcome"] == CLEAR else unshown, detail
    )


def _on_other_measures(results: AlignResults, language: str, model: str) -> Iterator[Finding]:
    _, *others = results.rows("surprisal", language=language, model=model, trained=True)
    figures = [
        f"{_figure(row, 'gain')} for {MEASURE_NAMES[row['measure']]}"
        + " (which fails a further test)" * (row["outcome"] != CLEAR and (row["low"] or 0) > 0)
        for row in others
        if row["gain"] is not None and row["outcome"] != outcomes.NO_PREDICTOR
    ]
    clear = [MEASURE_NAMES[row["measure"]] for row in others if row["outcome"] == CLEAR]
    if figures:
        headline = (
            f"surprisal helps to predict {listing(clear)}"
            if clear
            else "none clearly gains from surprisal"
        )
        yield Finding(f"Of the other measures, {headline}.", f"The change is {listing(figures)}.")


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
                ", but that may still come from the words' form. Under any curve in length and "
                f"frequency it is {_figure(row, 'flexible')}, {not_above_zero(row['flexible_low'])}"
            )
        case outcomes.BACKWARDS:
            return ", but in the wrong direction: more surprising words are read faster."
    return ", which is clearly above zero and above the untrained model's figure."


def on_references(results: AlignResults, language: str) -> Iterator[str]:
    """What the correlations of attention are to be compared with."""
    measure = results.measures(language)[0]
    rows = {r["source"]: r for r in results.rows("references", language=language, measure=measure)}
    if not results.rows("attention", language=language):
        return
    text = (
        f"For scale, word length alone correlates with {MEASURE_NAMES[measure]} at "
        f"{number(rows['control_length']['raw'])}, and word frequency, reversed, at "
        f"{number(rows['control_frequency']['raw'])}. "
    )
    if ceiling := rows.get(CEILING):
        yield text + (
            f"Given the readers' noise, a perfect predictor would reach {_figure(ceiling, 'raw')}, "
            f"and {_figure(ceiling, 'partial')} as a partial correlation."
        )
    elif results.rows("sizes", language=language)[0]["averaged"]:
        yield text + "There is no readers' ceiling, because this study has only means over readers."
    else:
        yield text + "There is no readers' ceiling, because no text has two readers."


def on_differences(results: AlignResults, language: str) -> Iterator[str]:
    """Each pair of models, if they are few. Otherwise each model and the next."""
    models, measure = results.models, results.measures(language)[0]
    for place, first in enumerate(models):
        for second in models[place + 1 : None if len(models) <= 3 else place + 2]:
            pair = {"model": first, "other_model": second, "layer": None}
            rows = results.rows("differences", language=language, measure=measure, **pair)
            parts = [_difference(row) for row in rows if row["estimate"] is not None]
            if parts:
                yield f"{first} against {second}. {' '.join(parts)}"


def _difference(row: Row) -> str:
    gap = Estimate.from_row(row)
    leader = row["model"] if gap.direction > 0 else row["other_model"]
    side = f"{leader} is ahead" if gap.direction else "they do not clearly differ"
    return f"In {QUANTITIES[row['quantity']]}, {side} ({format_estimate(gap, 3, signed=True)})."
