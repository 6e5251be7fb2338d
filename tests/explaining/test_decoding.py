"""How a model's answer comes about: thoughts, generation settings, and the date in a template."""

from itertools import pairwise

import pytest
import torch
from closeness import assert_close
from makers import word_study
from small_vocabulary import CHAT, CONTEXT, QUESTION, saved, small_model, small_tokenizer

import gazelens
from gazelens import Explainer, GazelensError

pytestmark = pytest.mark.filterwarnings("ignore:.*(is cut off|its reasoning before)")

TEMPLATES = {
    "switches": CHAT + "{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}",
    "ignores the switch": CHAT,
    "opens the thought": CHAT + "{{ '<think>\n' }}",
}
REPLY = ["<|assistant|>", "<think>", "\n", " sea", " cools", "</think>", "\n\n", " wind", "</s>"]
STUDY = word_study({"long": (CONTEXT, "wind"), "short": ("A wind.", "wind")}, {})
each_template = pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)


def scripted(template, *replies, special=False, **settings):
    """A Qwen3 in which each token of a reply all but decides the next."""
    tokenizer = small_tokenizer(template)
    replies = replies or [REPLY]
    markers = sorted({piece for reply in replies for piece in reply if piece.startswith("<")})
    tokenizer.add_tokens(markers, special_tokens=special)
    tokenizer.add_tokens(["\n\n"])
    model, _ = small_model("qwen3", tokenizer=tokenizer, tie_word_embeddings=False, **settings)
    pairs = [pair for reply in replies for pair in pairwise(reply)]
    with torch.no_grad():
        for dimension, pair in enumerate(pairs):
            (token,), (following,) = map(tokenizer.encode, pair)
            model.model.embed_tokens.weight[token, dimension] = 30
            model.lm_head.weight[following, dimension] = 5
    return model, tokenizer


def reply_read(explanation, tokenizer):
    read = tokenizer.convert_tokens_to_string(explanation.tokens["token"].to_list())
    return read.partition("<|assistant|>")[2]


def assert_explains(explanation, model, tokenizer, answer):
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(explanation.tokens["token"].to_list())])
    logit = model(ids).logits[0, -1, tokenizer.encode(answer)]
    assert explanation.logit == pytest.approx(logit.item(), rel=1e-4)


@each_template
@pytest.mark.parametrize("special", [False, True])
def test_thinking_is_off_by_default(template, special):
    model, tokenizer = scripted(template, special=special)
    explanation = Explainer(model, tokenizer).explain(CONTEXT, question=QUESTION)
    assert (explanation.prediction, explanation.thought) == ("wind", None)
    assert reply_read(explanation, tokenizer) == "<think>\n\n</think>\n\n"
    assert_explains(explanation, model, tokenizer, " wind")


@each_template
def test_the_answer_after_a_thought_is_explained(template):
    model, tokenizer = scripted(template)
    explanation = Explainer(model, tokenizer, thinking=True).explain(CONTEXT, question=QUESTION)
    assert (explanation.prediction, explanation.thought) == ("wind", "sea cools")
    assert reply_read(explanation, tokenizer) == "<think>\n sea cools</think>\n\n"
    assert_explains(explanation, model, tokenizer, " wind")


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("asked", [{"answer": "a"}, {"labels": ["a", "b"], "answer": "a"}])
def test_labels_and_right_answers_come_after_the_thought(thinking, asked):
    model, tokenizer = scripted(CHAT)
    explainer = Explainer(model, tokenizer, thinking=thinking)
    explanation = explainer.explain(CONTEXT, question=QUESTION, **asked)
    assert reply_read(explanation, tokenizer).endswith("</think>\n\n")
    assert bool(explanation.thought) == thinking
    assert_explains(explanation, model, tokenizer, "a")


def test_other_markers_of_a_thought_are_known():
    reply = ["<|assistant|>", "<seed:think>", " sea", "</seed:think>", " wind", "</s>"]
    for thinking, thought in ((False, None), (True, "sea")):
        explainer = Explainer(*scripted(CHAT, reply), thinking=thinking)
        explanation = explainer.explain(CONTEXT, question=QUESTION)
        assert (explanation.prediction, explanation.thought) == ("wind", thought)


def test_an_endless_thought_is_ended_within_the_models_window():
    endless = ["<|assistant|>", "<think>", " sea", " sea"], ["\n\n", " wind", "</s>"]
    model, tokenizer = scripted(CHAT, *endless, max_position_embeddings=90)
    with pytest.warns(UserWarning, match="before it finished thinking about 1 item"):
        explanation = Explainer(model, tokenizer, thinking=True).explain(CONTEXT, question=QUESTION)
    assert explanation.prediction == "wind"
    assert explanation.tokens.height == 90 - 32


def test_a_model_that_does_not_think_is_left_alone():
    model, tokenizer = scripted(CHAT, ["<|assistant|>", " wind", "</s>"], ["<think>", "</think>"])
    with pytest.warns(UserWarning, match="answered at once"):
        explanation = Explainer(model, tokenizer, thinking=True).explain(CONTEXT, question=QUESTION)
    assert (explanation.prediction, reply_read(explanation, tokenizer)) == ("wind", "")


def test_a_model_that_only_ever_thinks_is_refused():
    explainer = Explainer(*scripted(CHAT, ["<|assistant|>", "<think>"], ["\n\n", "<think>"]))
    with pytest.raises(GazelensError, match="starts another thought"):
        explainer.explain(CONTEXT, question=QUESTION)


def test_in_a_study_thoughts_are_cached_apart_and_kept_for_faithfulness(tmp_path, run):
    folder = saved(tmp_path / "model", *scripted(CHAT))
    read = []

    def note_input(_, __, inputs):
        read.append(inputs["input_ids"][0].tolist())

    for thinking in (False, True):
        scores = gazelens.explain(STUDY, folder, methods="lrp", thinking=thinking)
        explainer = Explainer(folder, thinking=thinking)
        single = explainer.explain("A wind.", question="Which?", methods="lrp")
        assert_close(scores.filter(item="short")["score"], single.words["lrp"])

    explainer._adapter.model.register_forward_pre_hook(note_input, with_kwargs=True)
    result = gazelens.audit(STUDY, explainer, methods="lrp", faithfulness=True, resamples=100)
    assert any("reasoning before 2 answers" in note for note in result.notes)
    assert {tuple(ids[-6:]) for ids in read} == {
        tuple(explainer._adapter.tokenizer.encode("".join(REPLY[1:-2])))
    }
    command = ["explain", "--model", folder, "--context", CONTEXT, "--question", QUESTION]
    assert "Thought: sea cools\nPrediction: wind" in run(*command, "--thinking")[1]


@pytest.mark.parametrize(
    "settings",
    [
        {"repetition_penalty": 9.0, "no_repeat_ngram_size": 1},
        {"num_beams": 3, "num_return_sequences": 2, "return_dict_in_generate": True},
        {"do_sample": True, "temperature": 9.0, "min_new_tokens": 40, "max_length": 5},
        {"penalty_alpha": 0.6, "top_k": 4, "max_time": 0.0},
        {"suppress_tokens": list(range(200)), "forced_eos_token_id": 2, "stop_strings": ["e"]},
        {"guidance_scale": 3.0, "prompt_lookup_num_tokens": 3, "cache_implementation": "static"},
    ],
)
def test_generation_settings_do_not_change_the_greedy_answer(settings, monkeypatch):
    monkeypatch.setattr("gazelens.explaining.decoding.LONGEST_ANSWER", 8)
    model, tokenizer = small_model("llama")
    ids = tokenizer.encode(CONTEXT)
    for _ in range(8):
        ids.append(int(model(torch.tensor([ids])).logits[0, -1].argmax()))
    for name, value in settings.items():
        setattr(model.generation_config, name, value)
    before = model.generation_config.to_dict()
    explanation = Explainer(model, tokenizer, prompt="{text}").explain(CONTEXT, methods="lrp")
    assert explanation.prediction == tokenizer.decode(ids[-8:]).strip()
    assert model.generation_config.to_dict() == before


def test_the_cache_knows_the_tokens_that_end_an_answer():
    model, tokenizer = scripted(CHAT, ["<|assistant|>", " steady", " wind", "</s>"])
    for ends, answer in ((2, "steady wind"), ([2, *tokenizer.encode(" wind")], "steady")):
        model.generation_config.eos_token_id = ends
        scores = gazelens.explain(STUDY, Explainer(model, tokenizer), methods="lrp")
        assert set(scores["prediction"]) == {answer}


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        (
            "{% if strftime_now is defined %}{{ strftime_now('%d %b %Y') }}{% endif %}",
            "26 Jul 2024",
        ),
        ("{% set day = strftime_now('%Y-%m-%d %H:%M') %}{{ 'On ' + day }}", "On 2024-07-26 00:00"),
        ("  {%- if true %}\n{{ strftime_now('%A, %B %-d') }}{% endif %}", "Friday, July 26"),
    ],
)
def test_a_template_is_told_the_same_date_every_day(date, expected):
    model, tokenizer = small_model("llama", tokenizer=small_tokenizer(date + CHAT))
    explainer = Explainer(model, tokenizer)
    tokens = explainer.explain(CONTEXT, question=QUESTION, answer="a", methods="lrp").tokens
    read = tokenizer.convert_tokens_to_string(tokens["token"].to_list())
    assert read.startswith(f"{expected}<|user|>")
