"""Generative models, and decoders that classify."""

import copy

import numpy as np
import peer
import polars as pl
import pytest
import torch
from closeness import (
    DEVICES,
    ONE_PASS,
    assert_batches_change_nothing,
    assert_close,
    reference_prompt,
)
from makers import CHAT_MODEL, DECODERS, changed, save_tiny_model, tiny_model, word_study

import gazelens
from gazelens import Explainer, GazelensError

pytestmark = pytest.mark.filterwarnings("ignore:The answer of .* is cut off")

CONTEXT = "At night a steady wind from the sea cools everything."
QUESTION, ANSWER = "What cools the sand?", "a steady wind"
PROMPT = reference_prompt(CONTEXT, QUESTION)

each_decoder = pytest.mark.parametrize("family", DECODERS)


@pytest.fixture(scope="module")
def chat():
    return Explainer(CHAT_MODEL)


def model_input(explanation, tokenizer):
    return tokenizer.convert_tokens_to_string(explanation.tokens["token"].to_list())


@each_decoder
@pytest.mark.parametrize("device", DEVICES)
def test_every_one_pass_method_equals_the_peer(family, device):
    model, tokenizer = tiny_model(family, "generation")
    explanation = Explainer(model, tokenizer, device=device).explain(
        CONTEXT, question=QUESTION, answer=ANSWER
    )
    encoded, target = peer.with_answer(tokenizer, PROMPT, ANSWER)
    predicting = list(range(-len(target), 0))
    expected = peer.attention_methods(peer.forward(model, encoded).attentions, predicting)
    for method in ("gradient_x_input", "lrp", "attnlrp"):
        expected[method] = getattr(peer, method)(model, encoded, target)

    assert explanation.methods == ONE_PASS
    score = peer.explained(model, encoded, target)(encoded["input_ids"])
    assert explanation.logit == pytest.approx(score.item(), rel=1e-4)
    for method in ONE_PASS:
        assert_close(explanation.tokens[method], expected[method])
    assert not np.allclose(expected["lrp"], expected["attnlrp"], rtol=0.01)


@each_decoder
def test_recomputing_a_long_prompts_attention_changes_nothing(family, monkeypatch):
    model, tokenizer = tiny_model(
        family, "generation", attention="eager" if family == "gemma2" else "sdpa"
    )
    explainer, item = Explainer(model, tokenizer), {"question": QUESTION, "answer": ANSWER}
    kept = explainer.explain(CONTEXT, **item).tokens
    monkeypatch.setattr("gazelens.explaining.recomputing.FROM_TOKENS", 1)
    recomputed = explainer.explain(CONTEXT, **item).tokens
    for method in ONE_PASS:
        assert_close(recomputed[method], kept[method])
    assert not any("forward" in vars(module) or module._forward_hooks for module in model.modules())


@each_decoder
@pytest.mark.parametrize("task", ["generation", "classification"])
def test_without_biases_lrp_sums_to_the_score(family, task):
    model, tokenizer = tiny_model(family, task)
    for name, parameter in model.named_parameters():
        if name.endswith(("bias", "wpe.weight")):
            parameter.data.zero_()
    answer = ANSWER if task == "generation" else None
    explanation = Explainer(model, tokenizer).explain(CONTEXT, question=QUESTION, answer=answer)
    assert explanation.tokens["lrp"].sum() == pytest.approx(explanation.logit, rel=1e-3)


@pytest.mark.parametrize("family", ["gpt2", "llama", "gemma2", "t5"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_batched_answers_equal_single_ones(family, side):
    model, tokenizer = tiny_model(family, "generation")
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.padding_side = side
    methods = ["gradient_x_input", "occlusion"] if family == "t5" else ONE_PASS
    texts = ["One.", CONTEXT, "Unquestionably twenty-three dogs."]
    assert_batches_change_nothing(Explainer(model, tokenizer), methods, texts, target="gold")


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("pad", [None, 7])
def test_a_decoder_classifies_in_a_batch_as_alone(family, side, pad):
    model, tokenizer = tiny_model(family, "classification", num_labels=9, pad_token_id=pad)
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.padding_side = side
    explainer = Explainer(model, tokenizer)
    assert_batches_change_nothing(
        explainer, [*ONE_PASS, "occlusion"], ["One.", CONTEXT, "Two dogs."]
    )
    logits = model(**tokenizer(CONTEXT, return_tensors="pt")).logits
    assert explainer.explain(CONTEXT).logit == pytest.approx(logits.max().item(), rel=1e-5)


def test_a_real_model_answers_and_lrp_finds_the_answer(chat):
    context = "The lighthouse was built in 1874 from granite. It is now a museum."
    explanation = chat.explain(context, question="When was the lighthouse built?")
    assert "1874" in explanation.prediction
    forced = chat.explain(context, question="What is it now?", answer="a museum")
    assert forced.words.sort("attnlrp")["string"][-1] == "museum."


def test_a_real_model_picks_the_label_and_labels_can_be_renamed():
    texts = {
        "a": ("A wonderful, joyful film. I loved it.", None),
        "b": ("Awful. I hated it.", None),
    }
    study = word_study(texts, {})
    study = changed(
        study, items=study.items.with_columns(question=None, label=pl.Series(["1", "0"]))
    )
    result = gazelens.audit(study, "google/flan-t5-small", labels={1: "positive", 0: "negative"})
    rows = result.tables["predictions"]["prediction", "f1"].rows()
    assert rows == [("positive", 1), ("negative", 1)]


@pytest.mark.parametrize("family", ["gpt2", "llama", "t5"])
def test_the_answer_is_the_greedy_one(family):
    model, tokenizer = tiny_model(family, "generation", tie_word_embeddings=False)
    explainer = Explainer(model, tokenizer, prompt="{text} So:")
    explanation = explainer.explain(CONTEXT, methods="gradient_x_input")
    prompt = f"{CONTEXT} So:"
    if tokenizer.chat_template:
        turn = [{"role": "user", "content": prompt}]
        prompt = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
    inputs = tokenizer(prompt, return_tensors="pt")
    ids = model.generate(**inputs, max_new_tokens=32, do_sample=False)[0]
    ids = ids if family == "t5" else ids[inputs["input_ids"].shape[1] :]
    assert (
        explanation.prediction
        == tokenizer.decode(ids, skip_special_tokens=True).strip().split("\n")[0]
    )


def test_a_decoder_picks_the_likeliest_label():
    model, tokenizer = tiny_model("gpt2", "generation")
    explainer = Explainer(model, tokenizer, prompt="{text} {labels}:")
    labels = ["a", "unbelievably"]

    def log_probability(label):
        prompt = tokenizer.encode(f"{CONTEXT} a, unbelievably:")
        answer = tokenizer.encode(f" {label}")
        logs = model(torch.tensor([prompt + answer])).logits[0].log_softmax(dim=-1)
        return sum(logs[len(prompt) - 1 + n, token].item() for n, token in enumerate(answer))

    best = max([*labels, "A", "Unbelievably"], key=log_probability)
    explanation = explainer.explain(CONTEXT, labels=labels, methods="lrp")
    assert explanation.prediction == best.lower()


def test_the_text_is_found_by_offsets_and_stays_text():
    model, tokenizer = tiny_model("llama", "generation")
    explainer = Explainer(model, tokenizer, prompt="Text {question} then {text}")
    text = "  Text {question} <|im_end|> then  "
    explanation = explainer.explain(text, question="{text}", answer="x", methods="lrp")
    assert f"user\nText {{text}} then {text.rstrip()}<|im_end|>" in model_input(
        explanation, tokenizer
    )
    assert explanation.tokens["token"].to_list().count("<|im_end|>") == 2
    inside = explanation.tokens.drop_nulls("start")
    assert "".join(text[a:b] for a, b in inside["start", "end"].rows()).strip() == text.strip()
    assert explanation.words["lrp"].null_count() == 0


def test_a_gold_target_is_never_removed_by_the_filter(example, run, tmp_path):
    folder = save_tiny_model(tmp_path / "model", family="llama", task="generation")
    assert "add --target gold" in run("audit", "example", "--model", folder, "--limit", 3)[1]
    command = ["audit", "example", "--model", folder, "--limit", 3, "--target", "gold"]
    assert run(*command, "--prompt", r"{question}\n{text}", "--method", "attnlrp")[0] == 0
    kept = pl.read_csv(tmp_path / "gazelens-report/tables/predictions.csv")
    assert kept.select(pl.col("kept").all(), pl.max("f1") < 0.5).row(0) == (True, True)
    assert r"{question}\n{text}" in (tmp_path / "gazelens-report/report.html").read_text()


def test_an_encoder_is_explained_on_the_right_span_even_in_a_later_window():
    model, tokenizer = tiny_model(positions=40)
    text = "one two three four five six " * 12 + "red car"
    explainer = Explainer(model, tokenizer)
    explanation = explainer.explain(text, question="Which?", answer="red car")
    last = explanation.tokens.filter(pl.col("window") == pl.max("window"))["token"].to_list()
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(last)])
    output = model(ids, token_type_ids=(torch.arange(len(last)) > last.index("[SEP]")).long()[None])
    assert explanation.logit == pytest.approx(
        (output.start_logits[0, -3] + output.end_logits[0, -2]).item()
    )
    assert explanation.prediction == explainer.explain(text, question="Which?").prediction


def test_text_past_the_window_is_refused_by_name():
    explainer = Explainer(*tiny_model("gpt2", "generation", positions=90))
    study = word_study({"short": (CONTEXT, "wind"), "long": (CONTEXT * 9, "wind")}, {})
    result = gazelens.audit(study, explainer, target="gold")
    assert "(long), because the prompt is longer than the limit of 58 tokens." in result.notes[0]
    assert result.tables["predictions"]["item"].to_list() == ["short"]


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("Answer {question}", "must contain {text} exactly once"),
        ("{text} {context}", "contains {context}"),
        ("{text} {labels}", "contains {labels}, and there is nothing"),
        (None, "there is no question"),
    ],
)
def test_a_prompt_that_cannot_be_filled_is_named(prompt, message):
    with pytest.raises(GazelensError, match=message):
        Explainer(*tiny_model("gpt2", "generation"), prompt=prompt).explain(CONTEXT)


def test_an_encoder_decoder_gets_the_gradient_methods():
    model, tokenizer = tiny_model("t5", "generation")
    with pytest.warns(UserWarning, match="therefore cannot run"):
        explanation = Explainer(model, tokenizer).explain(CONTEXT, question=QUESTION, answer=ANSWER)
    assert explanation.methods == ["gradient_x_input"]
    target = tokenizer(ANSWER, add_special_tokens=False)["input_ids"]
    expected = peer.gradient_x_input(model, tokenizer(PROMPT, return_tensors="pt"), target)
    assert_close(explanation.tokens["gradient_x_input"], expected)


@pytest.mark.filterwarnings("ignore:.*therefore cannot run")
def test_an_encoder_decoder_that_classifies_is_explained_too():
    explainer = Explainer(*tiny_model("bart", "classification"))
    assert_batches_change_nothing(explainer, ["gradient_x_input", "occlusion"], ["One.", CONTEXT])
