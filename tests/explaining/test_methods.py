"""Encoders' methods against independent implementations, and windows, batches and offsets."""

import numpy as np
import peer
import polars as pl
import pytest
import torch
from closeness import ONE_PASS, assert_batches_change_nothing, assert_close
from makers import FAMILIES, NEWER_ENCODERS, QA_MODEL, tiny_model

import gazelens
from gazelens import Explainer, GazelensError
from gazelens.study.scores import METHODS

QUESTION = "What cools the sand?"
CONTEXT = "At night a steady wind from the sea cools everything."
LONG = " ".join(f"word{n}" if n % 7 else "and" for n in range(200))
SENTENCES = {
    "ar": "شربَ الولدُ الماء في 2020، ثم نام.",
    "de": "Die Größe der Straße überrascht.",
    "el": "Η γάτα κοιμάται στον κήπο.",
    "en": "A 😀 costs $5 (or ½ of that)…",
    "es": "¿Dónde está el niño pequeño?",
    "hi": "बिल्ली बगीचे में सो रही है।",
    "ro": "Pisica doarme în grădină și visează.",
    "ru": "Кошка спит в тёплом саду.",
    "th": "แมวกินปลาในน้ำ ทุกวัน",
    "tr": "İstanbul'da ılık bir gün.",
    "vi": "Con mèo đang ngủ trong vườn.",
    "zh": "我们在2020年喜欢音乐。",
}

each_family = pytest.mark.parametrize("family", FAMILIES)
each_encoder = pytest.mark.parametrize("family", FAMILIES + NEWER_ENCODERS)
each_task = pytest.mark.parametrize("task", ["qa", "classification"])


def assert_equals_the_peer(model, tokenizer, task):
    question = QUESTION if task == "qa" else None
    explanation = Explainer(model, tokenizer).explain(CONTEXT, question=question, methods=ONE_PASS)
    encoded = tokenizer(*filter(None, [question, CONTEXT]), return_tensors="pt").to(model.device)
    output, context = peer.forward(model, encoded), peer.context_of(encoded)
    if task == "qa":
        target = peer.best_span(output, context)
        logit = output.start_logits[0, target[0]] + output.end_logits[0, target[1]]
    else:
        target, logit = int(output.logits.argmax()), output.logits.max()
    expected = peer.attention_methods(output.attentions, context)
    expected["gradient_x_input"] = peer.gradient_x_input(model, encoded, target)
    expected["lrp"] = peer.lrp(model, encoded, target)
    expected["attnlrp"] = peer.attnlrp(model, encoded, target)

    assert explanation.logit == pytest.approx(float(logit), rel=1e-5)
    for method in ONE_PASS:
        assert_close(explanation.tokens[method], expected[method])
        assert explanation.words[method].is_finite().sum() == 10
    for other in ("gradient_x_input", "attnlrp"):
        assert not np.allclose(expected["lrp"], expected[other], rtol=0.01)
    return explanation


@each_encoder
@each_task
def test_every_method_equals_the_peer(family, task):
    assert_equals_the_peer(*tiny_model(family, task), task)


def test_every_method_equals_the_peer_on_a_trained_model():
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    model = AutoModelForQuestionAnswering.from_pretrained(QA_MODEL, attn_implementation="eager")
    explanation = assert_equals_the_peer(model, AutoTokenizer.from_pretrained(QA_MODEL), "qa")
    assert "wind" in explanation.prediction


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@each_family
@each_task
def test_every_method_equals_the_peer_on_cuda(family, task):
    model, tokenizer = tiny_model(family, task)
    assert_equals_the_peer(model.cuda(), tokenizer, task)


@each_encoder
@each_task
def test_without_biases_lrp_sums_to_the_logit(family, task):
    model, tokenizer = tiny_model(family, task)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.data.zero_()
    explanation = Explainer(model, tokenizer).explain(CONTEXT, question=QUESTION)
    assert explanation.tokens["lrp"].sum() == pytest.approx(explanation.logit, rel=1e-3)
    assert explanation.tokens["gradient_x_input"].sum() != pytest.approx(
        explanation.logit, rel=0.01
    )


@each_encoder
@each_task
def test_batched_results_equal_single_ones(family, task):
    explainer = Explainer(*tiny_model(family, task, positions=66))
    assert_batches_change_nothing(explainer, ONE_PASS, ["One.", LONG[:400], CONTEXT])


@each_family
@each_task
def test_a_long_text_gets_a_score_for_every_word(family, task):
    explainer = Explainer(*tiny_model(family, task, positions=64))
    explanation = explainer.explain(LONG, question=QUESTION)
    sizes = explanation.tokens.group_by("window").len()["len"]
    assert len(sizes) > 4
    assert sizes.max() <= 64
    for method in METHODS:
        assert (explanation.words[method].abs() > 0).sum() == 200


def test_a_real_model_finds_and_explains_an_answer_beyond_its_first_window():
    filler = "Nothing else happened in the village that year. " * 60
    context = f"{filler}The bridge was built of granite."
    explanation = Explainer(QA_MODEL).explain(context, question="What was the bridge built of?")
    assert explanation.tokens["window"].max() == 1
    assert explanation.prediction == "granite"
    assert explanation.words.sort("lrp")["string"][-1] == "granite."


def test_all_windows_of_a_long_text_explain_one_class():
    explainer = Explainer("distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    explainer._adapter.max_tokens = 16
    scores = []

    def note_the_score(probe):
        scores.append(probe.score)
        return np.zeros(len(probe.words))

    text = "A dull, awful film. " * 3 + "A joy to watch. " * 9
    assert explainer.explain(text, methods=note_the_score).prediction == "POSITIVE"
    # The opening on its own is negative, so the positive class has a low logit there.
    assert scores[0] < 0 < scores[-1]


@each_family
@pytest.mark.parametrize("language", SENTENCES)
def test_each_word_has_the_highest_score_of_its_own_tokens(family, language):
    text = SENTENCES[language]
    explanation = Explainer(*tiny_model(family)).explain(text, question="?", methods="lrp")
    token_scores = {}
    for start, end, score in explanation.tokens.drop_nulls()["start", "end", "lrp"].rows():
        blank = not text[start:end].strip()
        for word, first, last in explanation.words["word", "start", "end"].rows():
            overlaps = first < end and last > start
            belongs = first >= start if blank else overlaps
            if belongs:
                token_scores.setdefault(word, []).append(score)
                if blank:
                    break
    assert explanation.words["lrp"].to_list() == [
        max(token_scores[word]) for word in sorted(token_scores)
    ]


@pytest.mark.parametrize("family", ["bert", "xlm-roberta"])
def test_every_word_of_xquad_gets_a_score(real_data, family):
    explainer = Explainer(*tiny_model(family))
    texts = gazelens.load("xquad").texts.group_by("language").head(4)
    assert texts["language"].n_unique() == 12
    for text in texts["string"]:
        words = explainer.explain(text, question="?", methods="rollout").words
        assert words["rollout"].null_count() == 0


def test_a_special_token_in_a_text_is_just_text():
    tokens = Explainer(*tiny_model()).explain("a [SEP] b", question="?").tokens
    assert tokens.filter(pl.col("token") == "[SEP]").height == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"context": " ", "question": "?"}, "has no tokens"),
        ({"context": CONTEXT}, "there is no question"),
        ({"context": CONTEXT, "question": LONG}, "question leaves too little room"),
        ({"context": CONTEXT, "question": "?", "methods": ["magic"]}, "no method 'magic'"),
    ],
)
def test_what_cannot_be_explained_is_named(arguments, message):
    with pytest.raises(GazelensError, match=message):
        Explainer(*tiny_model(positions=64)).explain(**arguments)


def test_a_notebook_shows_heat_maps_of_text():
    html = Explainer(*tiny_model()).explain("<img src=x> مرحبا", question="<u>?")._repr_html_()
    assert html.count("background:rgb") == 5 * 3
    assert "<img" not in html
    assert "<u>" not in html
