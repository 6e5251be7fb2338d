import json
import re
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pages import latex_faults
from places import RELEASED, ROOT
from read_back import text_of
from readings import question_study, reading_study, reviews
from scipy import stats
from verdicts import verdict

import gazelens
from gazelens import GazelensError
from gazelens.analysis.paired import mean_with_interval, paired_test
from gazelens.datasets import glue as corpus
from gazelens.experiments import data, etsa, glue
from gazelens.experiments.arms import FoldScores, arm_rows, bounds_of, lead
from gazelens.experiments.findings import outcomes
from gazelens.experiments.reproducing import EXPERIMENTS
from gazelens.experiments.scales import MBERT, SCALES, XLMR, Scale
from gazelens.experiments.splits import authors_folds, grouped_folds
from gazelens.experiments.store import REVISIONS, Run, RunStore
from gazelens.formats.tables import table_of_frame
from gazelens.report.folders import COMPARE
from gazelens.report.outcomes import FurtherTests
from gazelens.report.tables import ExperimentTable, Section, Source, write_tables
from gazelens.saving import OutputFolder
from gazelens.study.study import restrict

CACHED = (data.study, data.named_digest, data.etsa, data.glue_task)


def made_up_task(task, *, development, training=20):
    texts = reviews(12 if development else training, seed=5 + development)
    good = (texts["label"] == "good").cast(int)
    columns = {task.columns.text: texts["text"], task.columns.pair: texts["text"].reverse()}
    columns[task.columns.label] = good * 2.5 if task.metric == "spearman" else good
    frame = pl.DataFrame({name: values for name, values in columns.items() if name})
    return table_of_frame(frame, Path(task.folder)), []


@pytest.fixture
def tiny(monkeypatch, encoder):
    """A scale `tiny`, and made-up corpora under the real ones' names."""
    read, asked = reading_study(36, 3), question_study(60)
    corpora = {
        "etsa": restrict(read, items=pl.Series(range(24)).cast(str)),
        "ucl": restrict(read, items=pl.Series(range(24, 36)).cast(str)),
        "xquad": asked,
        "webqamgaze": restrict(asked, items=pl.Series(range(8)).cast(str)),
    }

    scale = Scale(
        "tiny",
        encoder=encoder,
        epochs=1,
        etsa_rate=1e-3,
        glue_rates=(1e-4, 1e-2),
        qa_encoders=(encoder,),
        qa_seeds=(0, 1),
        data_seeds=(1,),
        few_scanpaths=(1, 2),
        all_scanpaths=(2,),
        sweep=(1, 2),
        folds=2,
        validation=6,
        languages=("en",),
        qa_rate=1e-2,
        generator_epochs=1,
        resamples=100,
    )
    monkeypatch.setitem(SCALES, "tiny", scale)
    monkeypatch.setattr(data, "load", lambda name, language: corpora[name])
    monkeypatch.setattr(corpus, "read", made_up_task)
    monkeypatch.setattr(etsa, "SIZES", (8,))
    monkeypatch.setattr(etsa, "SCANPATHS", 2)
    monkeypatch.setattr(glue, "ORDER", ("sst2", "stsb"))
    for cached in CACHED:
        cached.cache_clear()
    yield corpora
    for cached in CACHED:
        cached.cache_clear()


def records(folder):
    return [json.loads(path.read_text()) for path in Path(folder, "results").iterdir()]


def test_every_experiment_runs_to_its_table_and_is_then_skipped(tiny, run):
    command = ["reproduce", "all", "--scale", "tiny", "--out", "runs"]
    assert "(after a hyperparameter search)" in run(*command, "--dry-run")[1]
    assert not Path("runs").exists()
    code, printed = run(*command)
    assert code == 0, printed[-2000:]
    assert "Incomplete" not in printed
    table = pl.read_csv("runs/results.csv", infer_schema_length=None).drop_nulls("estimate")
    assert set(table["experiment"]) == set(EXPERIMENTS) - {"brandl-heat-maps"}
    assert Path("runs/report.html").read_text().count('class="map"') == 3
    assert table.filter(experiment="brandl-decoding", measure="F1")["estimate"].item() > 90
    assert "Starting" not in run(*command)[1]
    assert table.filter(measure="Rank by lift").height == 5
    assert not re.search("deng-.* has no results for it", Path("runs/tables.md").read_text())

    by_name = {record["name"]: record for record in records("runs")}
    plain, joint, repeated = (
        [by_name[f"etsa fold={fold} arm={arm}"]["result"] for fold in (1, 2)]
        for arm in ("none", "joint n=2", "as-published n=2")
    )
    row = table.filter(experiment="deng-etsa", source="Synthetic, joint", measure="ROC-AUC")
    with_gaze, control = (
        np.mean([result["test"]["roc_auc"] for result in arm]) for arm in (joint, plain)
    )
    assert row["estimate", "gap"].row(0) == pytest.approx(
        (100 * with_gaze, 100 * (with_gaze - control))
    )
    assert row["published", "low", "high"].row(0) == (94.9, None, None)
    on_parts = table.filter(experiment="deng-glue-all", setting="STS-B", source="Synthetic, joint")
    with_gaze, control = (
        np.mean(by_name[name]["result"]["parts"])
        for arm in ("joint", "shuffled")
        for name in by_name
        if "stsb size=all" in name and f"arm={arm}" in name
    )
    assert on_parts["shuffled_gap"].item() == pytest.approx(100 * (with_gaze - control))
    assert next(iter(joint[0]["validation"])) == "loss"
    assert joint[0]["training_texts"] == repeated[0]["training_texts"]

    searched = {
        record["config"]["learning_rate"]: record["result"]["validation"]["spearman"]
        for name, record in by_name.items()
        if "stsb size=all" in name and "arm=none" in name
    }
    used = {
        record["config"]["learning_rate"]
        for name, record in by_name.items()
        if "stsb size=200" in name
    }
    assert len(searched) == 2
    assert used == {max(searched, key=searched.get)}


@pytest.fixture
def tiny_screen(tiny, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    scale = replace(SCALES["tiny"], name="screen", frozen=True, validation=0, most_training=16)
    scale = replace(scale, etsa_rate=2e-2, glue_rates=(2e-2,), few_scanpaths=(2,))
    monkeypatch.setitem(SCALES, "screen", scale)
    monkeypatch.setitem(SCALES, "tiny", replace(SCALES["tiny"], screen="screen"))
    monkeypatch.setattr("gazelens.training.frozen.FROZEN_MIN_STEPS", 2)
    return tiny


def test_the_screen_gives_every_finding_of_deng_an_outcome_with_the_same_arms(tiny_screen):
    result = gazelens.reproduce("all", "runs", scale="screen", threads=1)
    assert result.failures == {}
    assert result.findings.height == 11
    assert set(result.findings["outcome"]) <= {"holds", "not shown"}
    assert set(result.findings["scale"]) == {"screen"}
    assert "Tested at screen scale, with a frozen" in result.report.read_text("utf-8")
    done = records("runs")
    assert {record["kind"] for record in done} == {"generator", "states", "screened"}
    assert sum(record["kind"] == "states" for record in done) == 3
    assert {r["result"]["training_texts"] for r in done if "size=8" in r["name"]} == {8}
    for name, table in result.tables.items():
        at_tiny = EXPERIMENTS[name].table(SCALES["tiny"], RunStore(Path("none")))
        if name != "deng-choices":
            assert set(table.drop_nulls("estimate")["source"]) == {
                row["source"] for row in at_tiny.rows
            }

    # A larger scale's report falls back on the screen, until it has runs of its own.
    findings = gazelens.reproduce("deng-etsa", "runs", scale="tiny", only=["arm=none", "arm=real"])
    assert findings.findings["scale"].to_list() == ["tiny"] + ["screen"] * 4
    assert "With a frozen" in findings.findings["evidence"][0]
    assert findings.tables["deng-etsa-screen"].equals(result.tables["deng-etsa"])
    with pytest.raises(GazelensError, match='Run brandl-ranking with `scale="laptop"`'):
        gazelens.reproduce("brandl-ranking", scale="screen")


@pytest.mark.parametrize("arm", ["none", "auxiliary", "as-published"])
def test_a_screened_arm_learns_a_label_that_one_word_decides(tiny_screen, monkeypatch, arm):
    monkeypatch.setattr("gazelens.training.frozen.FROZEN_MIN_STEPS", 25)
    monkeypatch.setattr(corpus, "read", partial(made_up_task, training=120))
    only = ["task=sst2", f"arm={arm}"]
    result = gazelens.reproduce("deng-glue-200", "runs", scale="screen", threads=1, only=only)
    assert "but at least 120 steps" in result.methods_paragraph
    assert "Eyettention" not in result.methods_paragraph
    assert ("were cut off" in result.methods_paragraph) == (arm != "none")
    (record,) = (record for record in records("runs") if record["kind"] == "screened")
    assert record["result"]["test"]["roc_auc"] > 0.85


def test_the_screen_refuses_a_test_sentence_that_its_generator_learnt_from(tiny_screen):
    tiny_screen["ucl"] = tiny_screen["etsa"]
    only = ["fold=1", "arm=joint"]
    result = gazelens.reproduce("deng-etsa", scale="screen", threads=1, only=only)
    assert "not be a fair test" in result.failures["etsa fold=1 arm=joint n=2"]


@pytest.mark.slow
def test_a_screen_in_two_processes_equals_one_in_this_process(real_data, encoder, tmp_path):
    options = {"scale": "screen", "encoder": encoder, "only": ["fold=1", "arm=none", "arm=real"]}
    one, two = (
        gazelens.reproduce("deng-etsa", tmp_path / str(n), threads=n, **options) for n in (1, 2)
    )
    assert one.tables["deng-etsa"]["estimate"].count() == 4
    assert one.tables["deng-etsa"].equals(two.tables["deng-etsa"])


@pytest.mark.parametrize(("is_screen", "outcome"), [(False, "contradicted"), (True, "not shown")])
def test_a_screen_refutes_nothing(is_screen, outcome):
    table = ExperimentTable([], [], tests={"more": [lead([-3, -4, -5, -4], [0] * 4)]})
    source = Source("deng-scanpaths", "small", is_screen)
    (row,) = (row for row in outcomes([Section("", "", table, 1, 1, source=source)]) if row.scale)
    assert (row.outcome, row.scale) == (outcome, "small")
    assert ("points the other way" in row.evidence) == is_screen
    assert ("does not refute the paper" in row.evidence) == is_screen


def test_an_outcome_and_its_reservations_agree_with_their_intervals():
    rng = np.random.default_rng(0)

    def drawn(n):
        return [
            replace(lead(rng.normal(rng.choice([-3, 0, 3]), 1, 5).tolist(), [0] * 5), label=f"t{i}")
            for i in range(n)
        ]

    for _ in range(200):
        tests, further = drawn(2), drawn(3)
        table = ExperimentTable([], [], tests={"entropy": tests})
        table.further_tests["entropy"] = [FurtherTests("For", "Unclear", "Opposed", further)]
        rows = outcomes([Section("brandl-difficulty", "", table, 1, 1)])
        (row,) = (row for row in rows if "spread out" in row.finding)  # The paper has it below 0.
        informative = [test.effect.interval for test in tests if not test.effect.uninformative]
        assert (row.outcome == "holds") == all(high < 0 for _, high in informative)
        for test in further:
            low, high = test.effect.interval
            claim = "For" if high < 0 else "Opposed" if low > 0 else "Unclear"
            place = row.evidence if claim == "For" else row.against
            assert re.search(f"{claim}: [^:]*{test.label} ", place)
        is_clean = all(test.effect.interval.high < 0 for test in further)
        assert (row.label == "holds") == (row.outcome == "holds" and is_clean)


def test_the_committed_findings_name_the_evidence_against_them():
    lines = (ROOT / "results/tables.md").read_text("utf-8").splitlines()
    for finding, against in (
        ("Gaze singles out", "Gaze does worse than word frequency: English"),
        ("Gaze is more spread out", "not confirmed in another language: English"),
        ("Gaze ranks explanation", "Without the paper's softmax"),
    ):
        (line,) = (line for line in lines if line.startswith(f"| {finding}"))
        _, outcome, *_, evidence = line.strip("| ").split(" | ")
        assert outcome != "holds"
        assert against in evidence


def test_a_fix_to_the_code_makes_its_runs_stale_and_those_that_need_them(tiny, run, monkeypatch):
    command = ["reproduce", "deng-etsa", "--scale", "tiny", "--out", "runs", "--only", "fold=1"]
    command += ["--only", "arm=none", "--only", "arm=frozen"]
    assert run(*command)[1].count("Starting") == 3
    monkeypatch.setitem(REVISIONS, "generator", 2)
    assert "made 1 of the 2 runs" in run(*command, "--report-only")[1]
    assert pl.read_csv("runs/results.csv")["estimate"].count() == 4
    printed = run(*command)[1]
    assert re.findall(r"Starting (.*) \(", printed) == [
        "generator corpus=ucl",
        "etsa fold=1 arm=frozen n=2",
    ]
    assert "earlier version" not in printed
    assert len(list(Path("runs/work").glob("*/kept"))) == 2


def test_a_run_that_the_first_release_stored_still_opens(tmp_path):
    shutil.copytree(RELEASED / "run-store-1", tmp_path / "runs")
    store = RunStore(tmp_path / "runs")
    trained, audited = (Run(kind, kind, {"seed": 1}, "abc") for kind in ("classifier", "audit"))
    assert store.result(trained) == store.result(audited) == {"test": {"f1": 0.5}}
    assert store.unfinished([trained, audited]) == (audited,)


def test_packed_runs_are_found_and_a_later_result_wins(tmp_path):
    shutil.copytree(RELEASED / "run-store-1", tmp_path / "runs")
    trained, audited = (Run(kind, kind, {"seed": 1}, "abc") for kind in ("classifier", "audit"))
    RunStore(tmp_path / "runs").pack()
    assert list(tmp_path.glob("runs/results/*")) == []
    store = RunStore(tmp_path / "runs")
    assert store.result(trained) == {"test": {"f1": 0.5}}
    assert store.unfinished([trained, audited]) == (audited,)

    store.save(audited, {"test": {"f1": 0.75}})
    assert store.result(audited) == {"test": {"f1": 0.75}}
    store.pack()
    assert RunStore(tmp_path / "runs").result(audited) == {"test": {"f1": 0.75}}

    with (tmp_path / "runs/runs.jsonl").open("a") as file:
        file.write("\n{}\n")
    with pytest.raises(GazelensError, match=r"runs\.jsonl, line 4"):
        RunStore(tmp_path / "runs").result(trained)


def test_a_scale_without_a_search_reports_no_choices(tiny, run):
    fixed = {"glue_rates": (1e-2,), "few_scanpaths": (2,)}
    SCALES["tiny"] = replace(SCALES["tiny"], **fixed)
    assert run("reproduce", "deng-choices", "--scale", "tiny", "--out", "runs")[0] == 0
    assert Path("runs/tables.md").read_text().endswith("does not search for hyperparameters.\n")


def test_a_test_sentence_that_the_generator_learnt_from_fails_its_run(tiny, run):
    tiny["ucl"] = tiny["etsa"]
    only = ["--only", "fold=1", "--only", "arm=frozen", "--only", "arm=none"]
    code, printed = run("reproduce", "deng-etsa", "--scale", "tiny", "--out", "runs", *only)
    assert code == 1
    assert "1 run failed" in printed
    assert "not be a fair test" in printed
    assert "Incomplete: 1 of 18" in Path("runs/report.html").read_text()


def test_a_run_that_others_need_can_be_chosen_alone(tiny, run):
    command = ["reproduce", "deng-etsa", "--scale", "tiny", "--out", "runs", "--only"]
    assert "No run has fold=3 in its name" in run(*command, "fold=3")[1]
    assert run(*command, "generator")[0] == 0
    assert [record["name"] for record in records("runs")] == ["generator corpus=ucl"]


def test_the_list_and_wrong_names(run):
    assert all(name in run("reproduce")[1] for name in EXPERIMENTS)
    assert "no experiment 'deng-glue-20'" in run("reproduce", "deng-glue-20")[1]
    assert "no scale 'huge'" in run("reproduce", "all", "--scale", "huge")[1]


def test_compare_gives_a_verdict_on_a_user_s_file(encoder, generator, run):
    reviews(24).rename({"text": "review"}).write_csv("own.csv")
    command = ["compare", "own.csv", "--encoder", encoder, "--generator", generator]
    command += ["--text-column", "review", "--epochs", 1, "--n", 2, "--out", "runs"]
    assert "no arm 'real'" in run(*command, "--arm", "real")[1]
    assert "at least 2 folds, each with 4 texts" in run(*command, "--folds", 7)[1]
    code, printed = run(*command, "--folds", 2)
    assert code == 0
    assert "These folds cannot tell whether gaze helps here." in printed
    assert len(records("runs")) == 2 * 8


def test_compare_takes_a_frame_and_keeps_its_runs_without_a_folder(encoder, tmp_path):
    options = {"encoder": encoder, "arm": "frozen", "folds": 2, "epochs": 1, "language": "en"}
    texts = reviews(16).to_pandas()
    planned = gazelens.compare(texts, dry_run=True, **options)
    assert planned.remaining.height == 2 * 4
    assert "8 runs left, which take roughly" in planned._repr_html_()
    assert "no verdict until" in gazelens.compare(texts, report_only=True, **options).verdict

    result = gazelens.compare(texts, **options)
    assert (result.report, result.failures) == (None, {})
    stored = [r["result"] for r in records(tmp_path / "cache/runs") if "arm=frozen" in r["name"]]
    row = result.tables["compare"].filter(source="Generator frozen")
    assert row["estimate"].item() == pytest.approx(50 * sum(r["test"]["macro_f1"] for r in stored))
    assert "Generator frozen" in result._repr_html_()
    assert result.verdict in text_of(result.save(tmp_path / "report").read_text("utf-8"))
    stored = json.loads((tmp_path / "report/results.json").read_text("utf-8"))
    assert stored["conclusions"] == result.conclusions
    assert result.conclusions[0]["claim"] == "cannot_tell"
    assert gazelens.compare(texts, dry_run=True, **options).remaining.is_empty()


def test_reproduce_gives_tables_and_findings(tiny):
    assert "deng-etsa" in gazelens.list_experiments()["name"]
    with pytest.raises(GazelensError, match="look like this: “etsa fold=1"):
        gazelens.reproduce("deng-etsa", scale="tiny", only="fold=3")
    result = gazelens.reproduce("deng-etsa", scale="tiny", only=["arm=none", "arm=real"])
    assert result.tables["deng-etsa"].drop_nulls("estimate")["source"].n_unique() == 2
    assert (result.findings["outcome"] != "not run").to_list() == [True] + [False] * 4
    assert "Human scanpaths beat text only" in result._repr_html_()
    assert "Incomplete: 4 of 18" in repr(result)


@pytest.mark.parametrize("screen", [False, True])
def test_real_scanpaths_are_left_out_if_a_text_has_no_recording(encoder, screen):
    study = reading_study(20, 1)
    options = {"encoder": encoder, "screen": screen, "dry_run": True}
    assert gazelens.compare(study, **options).remaining["run"].str.contains("arm=real").any()
    study.fixations = study.fixations.filter(pl.col("trial") != study.trials["trial"][0])
    assert not gazelens.compare(study, **options).remaining["run"].str.contains("arm=real").any()
    with pytest.raises(
        GazelensError, match="a recording of every text, but it is missing for 1 text"
    ):
        gazelens.compare(study, arms="real", **options)


@pytest.mark.parametrize(
    ("joint", "shuffled", "headline"),
    [
        (10, 0, "Gaze helps here."),
        (10, 10, "Reading along scanpaths helps here, but"),
        (0, 0, "There is no evidence"),
        (-10, 0, "Gaze does harm"),
    ],
)
def test_gaze_helps_only_if_it_beats_every_control(joint, shuffled, headline):
    plain, noise = np.array([70.0, 80, 75, 72]), np.array([1, -1, 0.5, -0.5])
    scores = {"none": plain, "left-to-right": plain, "shuffled": plain + shuffled}
    scores["joint"] = plain + joint + noise
    by_fold = FoldScores({arm: values.tolist() for arm, values in scores.items()}, 1 / 3)
    assert verdict(by_fold, 500).startswith(headline)


def test_folds_are_the_authors():
    """They cut one permutation of the sentences, from the seed 42, into consecutive parts."""
    folds = authors_folds(994, 10)
    for fold, tested in enumerate(np.array_split(np.random.RandomState(42).permutation(994), 10)):
        assert np.flatnonzero(folds == fold).tolist() == sorted(tested)


def test_copies_of_a_text_share_a_fold_and_classes_are_dealt_evenly():
    texts = reviews(40).unique("text", maintain_order=True).with_columns(item=None)
    rows = pl.concat([texts, texts]).with_columns(
        fold=grouped_folds(data.ExamplePool(pl.concat([texts, texts])), 4, 0, False)
    )
    assert rows.n_unique(["text", "fold"]) == texts.height
    assert np.ptp(rows.group_by("fold", "label").len()["len"].to_numpy()) <= 2


def test_a_changed_fixation_changes_the_data_s_digest():
    study = reading_study(4, 1)
    before = data.study_digest(study)
    assert data.study_digest(reading_study(4, 1)) == before
    study.fixations = study.fixations.head(-1)
    assert data.study_digest(study) != before


def test_the_paired_test_equals_scipy_s_and_widens_with_overlap():
    first, second = np.random.default_rng(0).normal(size=(2, 10)).tolist()
    test, expected = paired_test([*first, None], [*second, 1]), stats.ttest_rel(first, second)
    assert (test.p, *test.gap.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    corrected = expected.statistic * np.sqrt((1 / 10) / (1 / 10 + 1 / 9))
    assert paired_test(first, second, 1 / 9).p == pytest.approx(2 * stats.t.sf(abs(corrected), 9))
    assert mean_with_interval([3]).interval is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, 1], [0, 0]),
        ([0.3, 0.7, 1.1], [0.1, 0.5, 0.9]),
        ([66.6667, 33.3333, 100], [33.3333, 0, 66.6667]),
    ],
)
def test_gaps_that_differ_only_by_rounding_give_no_test(first, second):
    test = paired_test(first, second)
    assert (test.p, test.gap.interval, test.gap.uninformative) == (None, None, True)
    assert mean_with_interval(np.subtract(first, second)).interval is None


def test_two_folds_are_called_uninformative_and_never_no_effect():
    scores = {"none": [70.0, 80], "joint": [74.0, 67.4]}
    _, row = arm_rows(scores, "", "F1", {}, overlap=1)
    assert (row["gap_low"], row["gap_high"]) == (-100, 100)
    assert ExperimentTable([row], [], digits=1).cells()[1][-2].endswith("+100.0] (uninformative)")
    scores |= dict.fromkeys(["left-to-right", "shuffled"], scores["none"])
    assert verdict(FoldScores(scores, 1), 500).startswith("These folds cannot tell")


@pytest.mark.parametrize(
    ("gaps", "outcome"),
    [
        ([[3, 4, 5, 4]], "holds"),
        ([[3, -4, 5, -4]], "not shown"),
        ([[-3, -4, -5, -4]], "contradicted"),
        ([[3, 4, 5, 4], [3, -4, 5, -4]], "not shown"),
        ([[3, 4, 5, 4], [-3, -4, -5, -4]], "not shown"),
        ([[3, 4, None, None]], "not shown"),
        ([[None] * 4], "not run"),
    ],
)
def test_a_published_finding_gets_its_outcome_from_the_runs(gaps, outcome):
    table = ExperimentTable(
        [], [], tests={"joint-none": [lead(setting, [0] * 4) for setting in gaps]}
    )
    rows = outcomes([Section("deng-sentences", "", table, 1, 1)])
    assert [row.outcome for row in rows if row.experiment == "deng-sentences"] == [outcome]
    assert {row.outcome for row in rows if row.experiment != "deng-sentences"} == {"not run"}
    assert all(row.paper.startswith("Deng") for row in rows)


def test_arms_are_set_against_shuffled_words_on_the_folds_that_both_have():
    scores = {"none": [70, 80, 75, 72], "real": [75, 81, 80, 60], "shuffled": [74, 82, 76, None]}
    rows = list(arm_rows(scores, "", "F1", {}))
    expected = stats.ttest_rel(scores["real"][:3], scores["shuffled"][:3])
    low, high = expected.confidence_interval()
    assert rows[1]["shuffled_p"] == pytest.approx(expected.pvalue)
    header, *body = ExperimentTable(rows, [], digits=1, against="text only").cells()
    shown = [row[header.index("Minus shuffled")] for row in body]
    assert shown == ["", f"+1.3 [−{-low:.1f}, +{high:.1f}]", ""]


@pytest.mark.parametrize("planned", [2, 3])
def test_two_runs_of_an_unfinished_arm_have_a_gap_but_no_test(planned):
    scores = {"none": [70, 80, 90], "joint": [72, 82.5, None], "shuffled": [71, 81, 91]}
    _, row, _ = arm_rows({arm: values[:planned] for arm, values in scores.items()}, "", "F1", {})
    assert (row["gap"], row["shuffled_gap"]) == (2.25, 1.25)
    for name in ("gap_low", "gap_high", "p"):
        assert (row[name] is None) == (row[f"shuffled_{name}"] is None) == (planned == 3)


@pytest.mark.parametrize(("measure", "least"), [("f1", 0), ("matthews", -100)])
def test_an_interval_stays_within_its_measure_s_scale(measure, least):
    (row,) = arm_rows({"none": [0, 10, 99]}, "", "", {}, 1, bounds_of(measure))
    assert (row["low"], row["high"]) == (least, 100)


@pytest.mark.parametrize(
    ("cells", "shown"),
    [
        ({"estimate": 80.0}, "80.0"),
        ({"estimate": 71.0, "whole": True}, "71"),
        ({"estimate": 2.0, "low": 1.0, "high": 3.0, "whole": True}, "2 [1, 3]"),
        ({"estimate": 2.0, "low": 1.5, "high": 3.0, "whole": True}, "2.00 [1.50, 3.00]"),
    ],
)
def test_only_counts_and_untied_ranks_lose_their_decimals(cells, shown):
    row = {"setting": "", "source": "", "measure": ""} | cells
    assert ExperimentTable([row], []).cells() == [["Ours"], [shown]]


def test_a_user_s_name_stays_text_in_every_table(tmp_path):
    name = "=a_b & <i>|50%"
    table = ExperimentTable(
        [{"setting": name, "source": "", "measure": "F1", "estimate": -1.5}], []
    )
    write_tables("Title", [Section("compare", name, table, 1, 1)], OutputFolder(tmp_path, COMPARE))
    assert "<i>" not in (tmp_path / "report.html").read_text()
    assert r"\itshape =a\_b \& $<$i$>$\textbar{}50\%}" in (tmp_path / "tables.tex").read_text()
    assert r"| =a\_b & \<i>\|50% |" in (tmp_path / "tables.md").read_text()
    assert "'=a_b" in (tmp_path / "results.csv").read_text()


@pytest.mark.parametrize(
    ("folder", "arguments"),
    [
        ("results", "all"),
        ("results/paper", "brandl-decoding brandl-ranking deng-etsa --scale paper"),
        ("results/mbert", f"brandl-decoding brandl-ranking --encoder {MBERT}"),
        ("results/xlm-r", f"brandl-decoding brandl-ranking --encoder {XLMR}"),
    ],
)
def test_the_committed_tables_are_those_of_the_committed_results(
    real_data, run, tmp_path, folder, arguments
):
    kept = ROOT / folder
    for name in ("runs.jsonl", "tables.md", ".gazelens-files.json"):
        shutil.copy(kept / name, tmp_path)
    assert run("reproduce", *arguments.split(), "--report-only", "--out", tmp_path)[0] == 0
    assert (tmp_path / "tables.md").read_text("utf-8") == (kept / "tables.md").read_text("utf-8")
    assert latex_faults(tmp_path / "tables.tex") == []
