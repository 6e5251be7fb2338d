"""No sentence contradicts its table, on seeded simulated results.

Each check reads the sentences and the tables as they are shown, and knows nothing of how they were
written. It returns the kinds of claim that it met, so that a check which reads nothing fails.
"""

import functools
import json
import re
from collections import Counter
from dataclasses import replace
from itertools import permutations, product

import jinja2
import numpy as np
import polars as pl
import pytest
from annotated import annotated_study
from makers import changed
from planted import as_frame, from_passages, nearness, simulated_study, with_noise
from read_back import (
    FIGURE,
    VERB,
    Figure,
    allows,
    comparisons,
    figure,
    names,
    side_of,
    table_after,
    text_of,
)

import gazelens
from gazelens.aligning.findings import _evidence
from gazelens.analysis.estimates import SIGNED, Estimate
from gazelens.analysis.resampling import Resampling
from gazelens.auditing import models
from gazelens.experiments.arms import FoldScores
from gazelens.experiments.verdict import compared_rows, verdict
from gazelens.report import answer, faithfulness, page
from gazelens.report.align import results as aligned
from gazelens.report.align.tables import text_tables
from gazelens.report.align.verdict import verdict_sentences as align_sentences
from gazelens.report.annotators import annotator_answer, annotator_cells
from gazelens.report.tables import ExperimentTable
from gazelens.report.verdict import gaze_findings
from gazelens.study.scores import FAITHFULNESS, source_label

BASELINES = ("the question's words", "capitals and numbers")


@pytest.fixture(autouse=True)
def compiled_once(monkeypatch, tmp_path_factory):
    """A report compiles its templates anew each time, and these tests render a hundred answers."""
    cache = jinja2.FileSystemBytecodeCache(str(tmp_path_factory.getbasetemp()))
    environment = functools.partial(jinja2.Environment, bytecode_cache=cache)
    monkeypatch.setattr(jinja2, "Environment", environment)


def simulated_audit(seed, items, with_gaze):
    """Models whose methods are sharp or smooth, good or useless, copies, or lack some items."""
    rng = np.random.default_rng(seed)
    study = simulated_study(rng, items, readers=3, interest=rng.choice([0.5, 2]), words=(15, 25))
    texts = dict(study.texts["text", "string"].rows())
    questions = [
        texts[i["text"]][i["rationale"][0]["start"] :][:25] for i in study.items.to_dicts()
    ]
    study = changed(study, items=study.items.with_columns(question=pl.Series(questions)))
    near, frames, falls = nearness(study), [], []
    for model in (f"model{n}" for n in range(6)):
        noises = [30] if model == "model0" else [0, 0.1, 0.3, 1, 30]
        methods = {
            f"m{n}": with_noise(rng, near, rng.choice(noises), rng.random() < 0.5)
            for n in range(rng.integers(1, 5))
        }
        if rng.random() < 0.3:
            methods["m0"] = dict([*methods["m0"].items()][: items * 2 // 3 + 1])
        if rng.random() < 0.2:
            methods["length"] = from_passages(study, lambda text: np.diff(text.words)[:, 0])
        frames.append(as_frame(methods, model))
        for source in (*methods, "control_random"):
            size = rng.choice([0, 0.1, 0.4]) * (source in methods)
            falls += [(i, model, source, "comprehensiveness", rng.normal(size, 0.1)) for i in near]
    if not with_gaze:
        study = gazelens.Study("marked", texts=study.texts, items=study.items)

    def with_falls(*args, **options):
        runs = models.gather_runs(*args, **options)
        return replace(runs, faithfulness=pl.DataFrame(falls, FAITHFULNESS, orient="row"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gazelens.analysis.forecast._GROWTHS", ())
        patch.setattr("gazelens.analysis.analyses._rankings", lambda _: ())
        patch.setattr("gazelens.analysis.analyses._eraser", lambda _: ())
        patch.setattr("gazelens.analysis.decoding.by_items", lambda *_: ())
        patch.setattr("gazelens.auditing.run.gather_runs", with_falls)
        result = gazelens.audit(study, explanations=frames, resamples=100, drop_unfit=False)
    return result._parts[0]


@functools.cache
def audits():
    designs = [(items, True) for items in (1, 3, 8, 14, 24)] + [(2, False), (4, False), (20, False)]
    return [simulated_audit(seed, *design) for seed, design in enumerate(designs)]


def shown(row, digits=3):
    """A row's figure, rounded as a table rounds it."""
    keys = ("estimate", "low", "high")
    return tuple(None if row[key] is None else round(row[key], digits) for key in keys)


def check_methods(results, finding):
    markup = page.render(
        "answer.html", results=results, answer=finding, plot=None, faithfulness=None
    )
    text = " ".join(map(text_of, re.findall(r"<li>.*?</li>", markup)))
    if not (opening := re.search(rf"items?, (\w+) has the highest [^,]+, ({FIGURE})", text)):
        return []
    leader, chance = opening[1], 0 if "gaze lift" in opening[0] else 0.5
    scores = {cells[0]: figure(cells[2]) for cells, _ in table_after("Does the ranking", markup)}
    if chance:
        rows = results.rows("decoding", model=finding.model)
        scores = {row["source"]: Figure(*shown(row)) for row in rows}
    leads, bold = {}, {}
    for (first, second, gap, _), is_bold in table_after("Paired differences", markup):
        pair = first.lower(), second.lower()
        leads[pair], leads[pair[::-1]] = figure(gap), -figure(gap)
        bold[pair] = int(np.sign(figure(gap).value)) * is_bold
        bold[pair[::-1]] = -bold[pair]
        assert is_bold or "Not clear, because" in gap or allows(0, figure(gap))
    excluded = [
        name for found in re.findall(r"excludes (.+?), whose", text) for name in names(found)
    ]
    rivals = [name for name in scores if name != leader and name not in excluded]
    met = ["excluded"] * bool(excluded)

    assert figure(opening[2]) == scores[leader]
    among = rivals if "not excluded" in opening[0] else scores
    assert all(scores[leader].value >= scores[name].value for name in among)
    if "which is clearly above chance" in text:
        assert allows(1, scores[leader], chance)
    if "That is not clearly above chance" in text:
        assert not allows(1, scores[leader], chance) or scores[leader].low == chance
        met.append("at chance")
    if "not usefully above chance" in text:
        assert scores[leader].value <= (chance or 5)
    for name, score in re.findall(rf"(m\d) at ({FIGURE})", text):
        assert figure(score) == scores[name]

    for listed, why in re.findall(
        r"The lead of \w+ over (.+?) is not clear, because (.+?)\.", text
    ):
        for rival, lead in re.findall(rf"(\w+) \(({FIGURE})\)", listed):
            assert figure(lead) == leads[leader, rival]
            assert not bold[leader, rival], f"{rival} is tied, and in bold"
            assert "due to chance" not in why or allows(0, figure(lead))
            met.append("tied by its interval" if allows(0, figure(lead)) else "tied by a doubt")
    ahead = [
        (first, second)
        for first, listed in re.findall(r"(\w+) is clearly ahead of (.+?)\.", text)
        for second in names(listed)
    ]
    assert all(bold[pair] == 1 for pair in ahead)
    used = names(finding.headline[4:-1].partition(":")[0]) if "Use " in finding.headline else []
    assert all(allows(1, scores[name], chance) for name in used)
    assert all(pair in ahead for pair in permutations(used, 2) if bold[pair] == 1)
    if len(used) == 1:
        assert all(bold[leader, rival] == 1 for rival in rivals)
    met.append({0: "cannot tell", 1: "use"}.get(len(used), "tied"))

    said = re.findall(rf"({VERB}) the baseline that marks (.+?) \(({FIGURE})\)", text)
    sides = {name: bold[leader, name] for name in BASELINES if (leader, name) in bold}
    assert {name: side_of(verb) for verb, name, _ in said} == sides
    assert all(figure(lead) == leads[leader, name] for _, name, lead in said)
    if sides:
        word = {1: "ahead", 0: "not clearly ahead", -1: "behind"}[min(sides.values())]
        assert finding.summary["Against baselines"] == word
        met += ["baselines differ"] * (len(set(sides.values())) > 1)
    if pick := re.search(rf"(\w+) has the highest ROC-AUC for them, ({FIGURE})", text):
        aucs = {row["source"]: shown(row) for row in results.rows("decoding", model=finding.model)}
        assert figure(pick[2]) == aucs[pick[1]]
        assert aucs[pick[1]][0] == max(value for value, _, _ in aucs.values())
        met.append("rationales")
    return met


def table_of_leads(results, measure, source, **key):
    leads = {}
    for row in results.rows("differences", measure=measure, **key):
        lead = Figure(*shown(row))
        if row["other_model"] == row["model"] and source in (row["source"], row["other_source"]):
            is_first = row["source"] == source
            other = row["other_source" if is_first else "source"]
            leads[source_label(other).lower()] = lead if is_first else -lead
    return leads


def check_comparisons(text, leads):
    said = {name: (side, lead) for side, name, lead in comparisons(text)}
    assert {name: lead for name, (_, lead) in said.items()} == leads
    assert all(allows(side, lead) for side, lead in said.values())
    return {name: side for name, (side, _) in said.items()}


def check_faithfulness(results, model):
    finding = faithfulness.faithfulness_finding(results, "en", model)
    top = re.search(r"largest for (\w+)", finding.detail)[1]
    falls = {r["source"]: r["estimate"] for r in results.rows("faithfulness", model=model)}
    assert falls[top] == max(fall for name, fall in falls.items() if name != "control_random")
    leads = table_of_leads(results, "comprehensiveness", top, model=model)
    sides = check_comparisons(finding.detail, leads)
    has_winner = bool(re.match("The method most faithful|The model depends more", finding.headline))
    assert has_winner == (set(sides.values()) == {1}), "a winner needs its tests"
    assert ("not shown" in finding.headline) == (sides["random words"] < 1)
    return ["faithful winner" if has_winner else "no faithful winner"]


def check_gaze(results):
    if not results.rows("tracker"):
        return []
    adds, beats, agree = gaze_findings(results, "en")
    leads = table_of_leads(results, "decoding", "gaze", model=None)
    if results.row("decoding", source="gaze")["uninformative"]:
        assert beats.claim == "cannot_tell"
        assert "ahead" not in beats.text
        return ["gaze cannot be tested"]
    ahead = [*check_comparisons(beats.detail, leads).values()].count(1)
    assert ("beats each control" in beats.headline) == (ahead == len(leads))
    if counted := re.search(r"ahead of (\w+) of its (\d+)", beats.headline):
        assert counted.groups() == (str(ahead or "none"), str(len(leads)))
    for row in results.rows("added_value", measure="gain"):
        assert figure(adds.detail) == shown(row)
        assert adds.headline.startswith("Gaze adds") == (row["low"] > 0)
    (halves,) = results.rows("ceiling", measure="split_half")
    assert figure(agree.detail) == shown(halves, digits=2)
    assert agree.headline.startswith("Readers agree") == ((halves["low"] or 0) > 0)
    return ["gaze beats all" if ahead == len(leads) else "gaze does not"]


def check_audits():
    met = Counter()
    for results in audits():
        met.update(check_gaze(results))
        for finding in answer.answers(results):
            met.update(check_methods(results, finding))
            met.update(check_faithfulness(results, finding.model))
    return met


def test_an_audits_sentences_agree_with_its_tables():
    assert set(check_audits()) == {
        *("use", "tied", "cannot tell", "at chance", "excluded", "rationales", "baselines differ"),
        *("tied by its interval", "tied by a doubt", "faithful winner", "no faithful winner"),
        *("gaze beats all", "gaze cannot be tested"),
    }


def test_ranks_have_no_interval_where_no_lift_says_anything():
    lifts = pl.concat(results.tables["lift"] for results in audits()[1:3]).drop_nulls("model")
    models = lifts.group_by("model", "items").agg(pl.all("uninformative"), pl.count("first"))
    assert set(models["uninformative"]) == {True, False}
    assert models["uninformative"].equals(models["first"] == 0)


def test_gaze_that_ignores_the_rationale_is_not_said_to_beat_its_controls():
    study = simulated_study(np.random.default_rng(0), 20, readers=3, interest=0, words=(15, 25))
    results = gazelens.audit(study, resamples=100, drop_unfit=False)._parts[0]
    assert check_gaze(results) == ["gaze does not"]


@pytest.mark.parametrize(
    ("owner", "name", "fault", "message"),
    [
        (page, "clear_direction", lambda row: Estimate.from_row(row).direction, "and in bold"),
        (faithfulness, "clear_direction", lambda _: 1, "a winner needs its tests"),
        (answer, "_BASELINES", {"control_names": BASELINES[1]}, "question's words"),
    ],
)
def test_that_check_sees_known_faults(monkeypatch, owner, name, fault, message):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=message):
        check_audits()


@pytest.mark.parametrize(
    ("design", "claim"),
    [
        ({"equal_at": 1}, "equal"),
        ({"signal": 0, "items": 40}, "no_number"),
        ({"items": 4}, "cannot_tell"),
    ],
)
def test_sentences_on_annotators_agree_with_their_table(design, claim):
    study = annotated_study(np.random.default_rng(1), **{"items": 20, "readers": 4} | design)
    results = gazelens.audit(study, resamples=100)._parts[0]
    finding, (header, *rows) = annotator_answer(results, "en"), annotator_cells(results)
    assert finding.claim == claim
    gaps = {figure(score): figure(gap) for _, _, score, gap, _ in rows if gap}
    said = re.findall(rf"({FIGURE}), which ({VERB}) one annotator \(({FIGURE})\)", finding.detail)
    assert said
    for score, verb, gap in said:
        assert gaps[figure(score)] == figure(gap)
        assert allows(side_of(verb), figure(gap))
    assert side_of(said[0][1]) == {"equal": 1, "no_number": -1}.get(claim, side_of(said[0][1]))

    # Word length has another ROC-AUC against the rationale, so this one says what it is against.
    length = re.search(r"Against one annotator's marks, .* word length ([\d.]+),", finding.detail)
    assert header[-1] == "ROC-AUC against one annotator"
    assert [row[-1][:5] for row in rows if row[1] == "Word length"] == [length[1]]


@pytest.mark.parametrize(
    ("items", "claim"), [(1, "cannot_tell"), (2, "cannot_tell"), (20, "agree")]
)
def test_annotators_are_not_said_to_disagree_for_lack_of_data(items, claim):
    study = annotated_study(np.random.default_rng(1), items=items, readers=1)
    tables = {name: getattr(study, name) for name in ("texts", "items", "marks")}
    results = gazelens.audit(gazelens.Study("marked", **tables), resamples=100)._parts[0]
    assert annotator_answer(results, "en").claim == claim


def simulated_alignment(rng):
    texts = int(rng.choice([1, 4, 30]))
    mean = Resampling([str(n) for n in range(texts)]).statistic
    rows = {name: [] for name in aligned.TABLES}

    def add(table, name, tests, **cells):
        size = rng.choice([-0.1, 0, 0.05, 0.2])
        effect, floor, flexible = (
            mean(rng.normal(size * share, 0.1, (1, 1, texts))) for share in (1, *rng.random(2))
        )
        for statistic in (effect, floor):
            row = statistic.estimate(SIGNED).columns() | {name: statistic.estimate().value}
            row |= _evidence(effect, floor, flexible, SIGNED, tests) if statistic is effect else {}
            row |= {"raw": rng.random(), "trained": statistic is effect, "language": "en"}
            rows[table].append(row | {"measure": "total_time", "texts": texts} | cells)

    for model in ("a", "b"):
        rows["models"].append({"model": model, "layers": 3})
        for layer in (1, 2, 3):
            add("attention", "partial", 6, model=model, layer=layer)
        add("best_head", "partial", 2, model=model, layer=1, head=2, chosen_on=texts)
        for measure in ("total_time", "go_past"):
            add("surprisal", "gain", 1, model=model, measure=measure, words=9, ms_per_bit=2.0)
    key = {"language": "en", "measure": "total_time"}
    gap = mean(rng.normal(rng.choice([-0.1, 0, 0.1]), 0.1, (1, 1, texts))).estimate().columns()
    rows["differences"].append(key | gap | {"model": "a", "other_model": "b", "quantity": "gain"})
    rows["references"] += [
        key | {"source": f"control_{s}", "raw": 0.5} for s in ("length", "frequency")
    ]
    rows["sizes"].append({"language": "en", "texts": texts, "measures": ["total_time", "go_past"]})
    tables = {name: pl.DataFrame(rows[name], schema) for name, schema in aligned.TABLES.items()}
    return aligned.AlignResults({"simulated": False}, {"baseline": "strict"}, tables, [])


def check_alignment(results):
    sentences, tables = align_sentences(results), text_tables(results)
    for model in results.models:
        overall, attention, surprisal, *other = (s for s in sentences if f", {model}: " in s)
        layers, (head,), (gain, other_gain) = (
            [row for row in tables[name].cells[1:] if re.search(rf"\), {model}\b", row[0])]
            for name in ("attention", "best_head", "surprisal")
        )
        starred = [row[1] for row in layers if row[4].endswith("*")]
        headline = attention.partition(". ")[0]
        assert re.findall(r"\d", headline) == starred
        assert ("its best head" in headline) == head[4].endswith("*")
        assert ("helps to predict" in surprisal) == gain[2].endswith("*")
        assert ("helps to predict go-past" in other[0]) == other_gain[2].endswith("*")
        layer = int(re.search(r"layer (\d) has a partial", attention)[1])
        cells = [layers[layer - 1][4], head[4], gain[2]]
        said = re.findall(rf"(?:of|by) ({FIGURE})(.*?)\.(?: |$)", f"{attention} {surprisal}")
        for cell, (number, judged) in zip(cells, said, strict=True):
            assert figure(cell) == figure(number)
            assert ("which is clearly above zero" in judged) == cell.endswith("*")
            if judged.endswith("not clearly above zero") and "curved" not in judged:
                assert figure(cell).low <= 0
        has_star = any(cell.endswith("*") for cell in cells)
        assert ("in part" in overall) == has_star
        yield has_star
    gap = tables["differences"].cells[1][3]
    assert figure(sentences[-1]) == figure(gap)
    ahead = re.findall(r"(\w) is ahead", sentences[-1])
    assert ahead == ["a" if gap.startswith("+") else "b"] * gap.endswith("*")


def test_the_sentences_of_align_agree_with_its_tables():
    rng = np.random.default_rng(0)
    met = [star for _ in range(30) for star in check_alignment(simulated_alignment(rng))]
    assert set(met) == {True, False}


def test_the_verdict_of_compare_agrees_with_its_table():
    rng, met = np.random.default_rng(0), set()
    designs = [
        ("joint", "none", "shuffled", "left-to-right"),
        ("target-recorded", "none", "target-recorded-shuffled", "target-recorded-surface"),
    ]
    for arms, folds, _ in product(designs, (2, 5, 10), range(15)):
        by_arm = {arm: list(rng.normal(rng.choice([70, 75]), 1.5, folds)) for arm in arms}
        scores = FoldScores(by_arm, 1 / (folds - 1))
        rows = list(compared_rows(scores, "", "Macro F1"))
        finding = verdict(scores, rows, 500)
        table = ExperimentTable(rows, [], 1, "text only", finding=finding)
        header, judged, *_ = table.cells()
        gaps = {h[6:]: cell for h, cell in zip(header, judged, strict=True) if h[:6] == "Minus "}
        controls = "|".join(gaps)
        said = {
            n: figure(f) for f, n in re.findall(rf"({FIGURE}) against ({controls})", table.verdict)
        }
        assert said == {name: figure(cell) for name, cell in gaps.items()}
        assert len(said) == table.verdict.count(" against ") == 3
        ahead = {name: cell[0] == "+" and cell[-1] == "*" for name, cell in gaps.items()}
        assert table.verdict.startswith("Gaze helps") == all(ahead.values())
        assert ("helps here, but" in table.verdict) == (
            ahead["text only"] and not all(ahead.values())
        )
        assert ("does harm" in table.verdict) == bool(re.fullmatch(r"−.*\*", gaps["text only"]))
        if limit := re.search(r"is below ([\d.]+) points", table.verdict):
            assert float(limit[1]) >= min(gap.high for gap in said.values())
        met.add(finding.claim)
    assert met >= {"helps", "harms", "not_from_gaze", "not_shown"}


def test_the_page_the_terminal_python_and_the_export_show_the_same_findings(run, tmp_path):
    rng = np.random.default_rng(0)
    study = simulated_study(rng, 12, readers=3, words=(15, 25))
    study.save(tmp_path / "study")
    methods = {name: with_noise(rng, nearness(study), 0.3) for name in ("lrp", "shap", "mine")}
    as_frame(methods).write_csv(tmp_path / "scores.csv")
    _, printed = run("audit", "study", "--explanations", "scores.csv", "--resamples", 100)
    folder = tmp_path / "gazelens-report"
    stored = json.loads((folder / "results.json").read_text("utf-8"))
    markup = (folder / "report.html").read_text("utf-8")
    shown_text = text_of(markup.partition("<main")[2] or markup)
    result = gazelens.AuditResult.load(folder)
    assert result.conclusions == stored["conclusions"]
    for finding, sentence in zip(result.conclusions, result.verdict[1:], strict=True):
        for part in (finding["headline"], finding["detail"]):
            assert part in sentence
            assert part in shown_text
            assert finding["topic"] != "method" or part in " ".join(printed.split())
        assert finding["evidence"] or finding["claim"] == "cannot_tell"
        assert all(each["row"] in stored["tables"][each["table"]] for each in finding["evidence"])
    for text in (printed, shown_text):
        for short, full in [
            ("LRP", "layer-wise rel"),
            ("SHAP", "Shapley"),
            ("ROC-AUC", "area under"),
        ]:
            assert abs(text.index(full) - text.index(short)) < 100
