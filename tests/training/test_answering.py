import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import transformers
from readings import question_study

import gazelens
from gazelens import GazelensError
from gazelens.analysis.answers import answer_f1, exact_match
from gazelens.datasets.questions import Question, contexts_used_by, read_questions
from gazelens.study.study import restrict
from gazelens.training.answering import answer_tokens


def squad_file(path, study, lead=""):
    paragraphs = [
        {
            "context": lead + row["string"],
            "qas": [
                {
                    "id": f"q{row['item']}",
                    "question": row["question"],
                    "answers": [
                        {
                            "text": row["answer"],
                            "answer_start": (lead + row["string"]).index(row["answer"]),
                        }
                    ],
                }
            ],
        }
        for row in study.items.join(study.texts, on="text").to_dicts()
    ]
    path.write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    return path


def test_only_a_window_that_holds_the_whole_answer_is_labelled_with_it():
    offsets = np.array([[3 * n, 3 * n + 2] for n in range(10)])
    first, second = (
        SimpleNamespace(offsets=offsets[tokens], context=slice(3, 9))
        for tokens in (slice(0, 6), slice(4, 10))
    )
    w5_w6 = (15, 20)
    assert answer_tokens(first, w5_w6) == (0, 0)
    assert answer_tokens(second, w5_w6) == (3 + 1, 3 + 2)


def test_it_learns_answers_past_the_first_window_and_the_folder_is_a_plain_model(
    encoder, tmp_path, run
):
    study = question_study(60)
    file = squad_file(tmp_path / "train.json", study, lead="of it " * 35)
    options = ["--encoder", encoder, "--learning-rate", 0.01, "--epochs", 6, "--batch-size", 8]
    code, printed = run("train", "qa", file, "--out", "model", *options)
    assert code == 0
    assert "54 questions for training and 6 for validation" in printed
    scores = json.loads((tmp_path / "model/gazelens.json").read_text())["scores"]
    assert [(row["measure"], row["estimate"]) for row in scores] == [("f1", 1), ("exact_match", 1)]
    transformers.AutoModelForQuestionAnswering.from_pretrained(tmp_path / "model")
    explanation = gazelens.Explainer(tmp_path / "model").explain(
        context="of it " * 50 + "dreadful umbrella", question="it ?", methods=["lrp"]
    )
    assert explanation.prediction == "dreadful"


def test_a_study_s_texts_are_left_out_whatever_their_spacing_and_are_scored(encoder, tmp_path):
    study = question_study(20)
    shown = restrict(study, items=pl.Series(["0", "1", "2"]))
    file = squad_file(tmp_path / "train.json", study, lead="  ")
    scores = gazelens.train_qa(file, tmp_path / "m", encoder=encoder, exclude=shown, epochs=1)
    sizes = json.loads((tmp_path / "m/gazelens.json").read_text())["training"]["questions"]
    assert sizes == {"training": 15, "validation": 2, "excluded": 3}
    assert scores.filter(split="excluded")["questions"].to_list() == [3, 3]
    with pytest.raises(GazelensError, match="not excluded cover 0 texts"):
        gazelens.train_qa(file, tmp_path / "none", encoder=encoder, exclude=study)


def test_a_table_and_a_frame_give_the_questions_that_squad_s_json_does(encoder, tmp_path):
    study = question_study(6)
    expected = read_questions(squad_file(tmp_path / "train.json", study), None)
    rows = [(q.id, q.context, q.question, q.answers[0]) for q in expected]
    frame = pl.DataFrame(rows, ["id", "context", "question", "answer"], orient="row")
    frame.write_csv(tmp_path / "train.csv")
    for source in (frame, frame.to_pandas(), tmp_path / "train.csv"):
        assert read_questions(source, None) == expected

    lost = frame.head(1).with_columns(id=pl.lit("lost"), answer=pl.lit("zebra"))
    with pytest.warns(UserWarning, match=r"answer is not in the text for 1 question \(lost\)"):
        gazelens.train_qa(pl.concat([frame, lost]), tmp_path / "m", encoder=encoder, epochs=1)


def test_a_translation_of_a_study_s_text_is_left_out_too():
    study = restrict(question_study(4), items=pl.Series(["0"]))
    study.items = study.items.with_columns(source_id=pl.lit("q0"))
    questions = [
        Question(id, "¿Qué?", f"texto {id}", "es", ("texto",), (0, 5)) for id in ("q0", "q1")
    ]
    assert contexts_used_by(study, questions) == {"texto q0"}


@pytest.mark.parametrize(
    ("prediction", "answer", "language", "f1", "exact"),
    [
        ("The Rhine!", "rhine", "en", 1, 1),
        ("die Elbe", "Elbe", "de", 1, 1),
        ("die Elbe", "Elbe", "en", 2 / 3, 0),
        ("el río Ebro", "Ebro", "es", 2 / 3, 0),
        ("长江", "长江。", "zh", 1, 1),
        ("长江", "黄江", "zh", 0.5, 0),
    ],
)
def test_answers_are_scored_by_their_language(prediction, answer, language, f1, exact):
    assert answer_f1(prediction, answer, language) == pytest.approx(f1)
    assert exact_match(prediction, answer, language) == exact
