"""Small studies, corpora and models for tests."""

import csv
import functools
import json

import polars as pl

from gazelens import Study
from gazelens.study.schema import TABLES

QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
FAMILIES = ["bert", "distilbert", "roberta", "xlm-roberta"]
NEWER_ENCODERS = ["modernbert", "deberta", "deberta-v2"]
DECODERS = ["gpt2", "llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text"]
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TOKENIZERS = {"roberta": "FacebookAI/roberta-base", "xlm-roberta": "FacebookAI/xlm-roberta-base"}
_TOKENIZERS |= {"longformer": "FacebookAI/roberta-base", "bart": "FacebookAI/roberta-base"}
_TOKENIZERS |= dict.fromkeys(DECODERS, CHAT_MODEL) | {"gpt2": "openai-community/gpt2"}
_TOKENIZERS |= {"modernbert": "answerdotai/ModernBERT-base", "t5": "google/flan-t5-small"}
_HEADS = {"qa": "QuestionAnswering", "classification": "SequenceClassification"}
_RELATIVE = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], "pooler_hidden_size": 16}
_PARTICULARS = {
    "distilbert": {"hidden_dim": 32},
    "roberta": {"type_vocab_size": 1},
    "xlm-roberta": {"type_vocab_size": 1},
    "modernbert": {"local_attention": 8},
    "deberta": _RELATIVE,
    "deberta-v2": _RELATIVE | {"conv_kernel_size": 3},
    "longformer": {"attention_window": 4},
    "mistral": {"sliding_window": 24},
    "gemma2": {"sliding_window": 24, "final_logit_softcapping": 3.0},
    "gemma3_text": {"sliding_window": 24},
    "t5": {"d_kv": 8, "d_ff": 32, "num_decoder_layers": 2, "decoder_start_token_id": 0},
    "bart": {"decoder_layers": 1, "decoder_attention_heads": 2},
}


@functools.cache
def tokenizer_for(family):
    name = "google-bert/bert-base-multilingual-cased"
    return _tokenizer(_TOKENIZERS.get(family, name))


@functools.cache
def _tokenizer(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def tiny_model(family="bert", task="qa", seed=0, attention="eager", positions=514, **settings):
    """A random model whose biases and norms are all far from their neutral values.

    The `task` is qa, classification or generation.
    """
    import torch
    import transformers

    tokenizer = tokenizer_for(family)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "initializer_range": 0.3} | _PARTICULARS.get(family, {})
    if family in DECODERS:
        sizes |= {"num_key_value_heads": 1, "head_dim": 8, "pad_token_id": None}
        sizes |= {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        max_position_embeddings=positions,
        **sizes | settings,
    )
    head = _HEADS.get(task, "Seq2SeqLM" if config.is_encoder_decoder else "CausalLM")
    torch.manual_seed(seed)
    loader = getattr(transformers, f"AutoModelFor{head}")
    model = loader.from_config(config, attn_implementation=attention)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.2 * torch.randn_like(parameter)
    return model.eval(), tokenizer


def save_tiny_model(folder, **settings):
    for part in tiny_model(**settings):
        part.save_pretrained(folder)
    return str(folder)


def changed(study, **tables):
    """The study with some of its tables replaced."""
    return Study(study.name, **({name: getattr(study, name) for name in TABLES} | tables))


def word_study(texts, readings, **reader_columns):
    """From `{name: (string, answer)}` and `{(reader, name): reading time of each word}`."""
    trials = [{"trial": f"{r}/{t}", "reader": r, "item": t, "correct": True} for r, t in readings]
    fixations = [
        {"trial": f"{reader}/{text}", "time": word, "duration": time, "word": word}
        for (reader, text), times in readings.items()
        for word, time in enumerate(times)
        if time
    ]
    readers = list(dict.fromkeys(reader for reader, _ in readings))
    return Study(
        "test",
        texts=[{"text": t, "string": s, "language": "en"} for t, (s, _) in texts.items()],
        items=[
            {"item": t, "text": t, "question": "Which?", "answer": a} for t, (_, a) in texts.items()
        ],
        readers=pl.DataFrame({"reader": readers, **reader_columns}),
        trials=trials,
        fixations=fixations,
    )


def squad(context, question, answer, start=None, question_id="q1"):
    answers = [{"text": answer, "answer_start": context.find(answer) if start is None else start}]
    qas = [{"id": question_id, "question": question, "answers": answers}]
    return json.dumps({"data": [{"paragraphs": [{"context": context, "qas": qas}]}]})


TURKISH = "Işık İzmir'de sabah erken doğar."
LONG_TEXT = "Kediler uyur."


def write_webqamgaze(data, language="tr", set_code="TR"):
    """A made-up Turkish corpus in the publisher's layout: one set, two texts, two recordings.

    It may be filed under another language.
    """
    (data / "xquad").mkdir(parents=True, exist_ok=True)
    (data / f"xquad/xquad.{language}.json").write_text(squad(TURKISH, "Ne zaman?", "sabah"))
    root = data / "webqamgaze/scripts"

    def write(name, rows):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        with (root / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows) if name.endswith("csv") else json.dump(rows, file)

    write(f"map_to_xquad_ids/{language}_WebQAMGaze_to_Xquad.json", {"a_Sun_0_qa_0": "q1"})
    write(
        f"experiment_data/set_texts/text_settings_mturk_{set_code}_v01.csv",
        [
            ["", "stimulus", "trial_name", "task_type", "correct_answer", "lang"],
            [0, LONG_TEXT, "meco_para_1", "NR", "", "TR"],
            [1, "Uyur mu?", "meco_para_1_qa_0", "NR", "True", "TR"],
            [2, TURKISH, "a_Sun_0", "IS", "", "TR"],
            [3, "Ne zaman?", "q_after_a_Sun_0_qa_0", "IS", "sabah", "TR"],
        ],
    )
    read = ["Isik", "izmir'de_", "sabaherken", "|", "dogar."]
    write(
        f"target_dataframes/target_dataframe_mturk_{set_code}_v01.csv",
        [
            ["text_name", "target_name", "x", "y", "width", "height", "is_word"],
            ["a_Sun_0", "a_Sun_0_paragraph", 0, 0, 1200, 700, 0.0],
            *(["a_Sun_0", f"a_Sun_0_{w}_0", 100 * n, 50, 100, 60, 1.0] for n, w in enumerate(read)),
            ["meco_para_1", "meco_para_1_Kediler_0", 0, 50, 100, 60, 1.0],
            ["meco_para_1", "meco_para_1_uyur._0", 100, 50, 100, 60, 1.0],
        ],
    )
    # In the picture's pixels, 100 ms apart. The picture stood at (43, 21), which is off centre.
    seen = [[600, 600, 0], [50, 80, 100], [220, 80, 200], [280, 80, 300], [450, 80, 400]]
    raw = [[x + 43, y + 21, t] for x, y, t in seen]
    filtered = [[*point, 100] for point in seen[1:-1]]
    for worker, approved in (("AWORKER1", 1), ("linkAWORKER2", 0)):
        recording = {
            "worker_id": worker,
            "set_trials": ["meco_para_1", "a_Sun_0"],
            "webgazer_raw_data": json.dumps({"meco_para_1": [], "a_Sun_0": raw}),
            "webgazer_filtered_data": json.dumps({"meco_para_1": [], "a_Sun_0": filtered}),
            "fixation_error": False,
            "target_error": False,
            "approved_flag": approved,
            "webgazer_sample_rate": 25.0,
            "avg_roi_last_val": 40.0,
            "screen_x": 1366,
            "screen_y": 768,
            "trial_0_name": "meco_para_1",
            "trial_0_condition": "nr",
            "trial_1_name": "a_Sun_0",
            "trial_1_condition": "is",
            "question_1_correct_flag": 1,
        }
        write(f"pre_processed_data/{worker}_mturk_{set_code}_v01.json", recording)
    return data
