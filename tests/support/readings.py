"""A tiny encoder, made-up readers and made-up reviews, for tests that train."""

import string

import numpy as np
import polars as pl
import torch

from gazelens import Study

SHORT = ["a", "of", "it", "to", "in"]
LONG = ["elephant", "mountain", "yesterday", "painting", "sandwich", "umbrella"]
MARKED = ["wonderful", "dreadful"]


def save_encoder(folder, layers=1, positions=64, words=()):
    """Words outside the three lists and `words` are spelt out, a token a letter."""
    import transformers

    letters = list(string.ascii_lowercase + string.digits)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *string.punctuation]
    tokens += [f"##{letter}" for letter in letters] + SHORT[1:] + LONG + MARKED + list(words)
    tokenizer = transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)})
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        max_position_embeddings=positions,
    )
    torch.manual_seed(0)
    model = transformers.BertModel(config)
    model.embeddings.word_embeddings.weight.data.normal_()
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return str(folder)


def reviews(n, seed=0, words=(3, 7)):
    """Each text holds one marked word, which is its label."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(n):
        text = list(rng.choice(SHORT + LONG, rng.integers(*words)))
        text.insert(rng.integers(len(text) + 1), MARKED[number % 2])
        rows.append({"text": " ".join(text), "label": ["good", "bad"][number % 2]})
    return pl.DataFrame(rows)


def question_study(texts=40):
    """The made-up readers, asked for the marked word."""
    study = reading_study(texts, readers=8)
    answers = study.texts["string"].str.extract(f"({'|'.join(MARKED)})")
    return Study(
        "made-up",
        texts=study.texts,
        items=study.items.select("item", "text", question=pl.lit("it ?"), answer=answers),
        readers=study.readers.with_columns(
            cohort=pl.Series(["crowd", "lab"] * 4),
            glasses=pl.Series([True] * 4 + [False] * 4),
            accuracy=pl.int_range(8) * 10,
            age=pl.int_range(8) + 20,
        ),
        trials=study.trials.with_columns(
            task=pl.lit("information_seeking"), correct=pl.int_range(pl.len()) % 7 > 0
        ),
        fixations=study.fixations,
        simulated=True,
    )


def reading_study(texts=40, readers=5):
    """Readers who go left to right, skip most short words, and dwell on long ones."""
    rng = np.random.default_rng(1)
    table = reviews(texts, seed=1, words=(5, 10))
    trials, fixations = [], []
    for item, text in enumerate(table["text"]):
        for reader in range(readers):
            trial = f"{reader}/{item}"
            trials.append({"trial": trial, "reader": f"r{reader}", "item": str(item)})
            fixations += [
                {"trial": trial, "time": position, "word": position}
                | {"duration": 40 * len(word) * rng.lognormal(0, 0.1) + 100}
                for position, word in enumerate(text.split())
                if word not in SHORT or rng.random() < 0.15
            ]
    ids = [str(item) for item in range(texts)]
    return Study(
        "made-up",
        texts={"text": ids, "string": table["text"], "language": ["en"] * texts},
        items={"item": ids, "text": ids, "label": table["label"]},
        readers={"reader": [f"r{reader}" for reader in range(readers)]},
        trials=trials,
        fixations=fixations,
        simulated=True,
    )


PARAGRAPH = (
    "The ferry leaves the harbour a little after six, when the fish market is still being hosed "
    "down and the first buses have not yet started. Most of the passengers are regulars who work "
    "on the mainland, and they take the same seats every morning without appearing to choose them. "
    "A nurse sleeps against the window, two carpenters share a flask of coffee, and a teacher "
    "marks exercise books with a pencil because the ink smudges in rough weather. Halfway across, "
    "the boat passes a rock where seals lie in the sun, though only visitors get up to look. The "
    "crossing takes fifty minutes in summer and rather longer in winter, when the captain has to "
    "steer around the ice. For years the council has promised a bridge, and for years the "
    "islanders have voted against it, saying that they would miss the only quiet hour of their "
    "whole day."
)


def paths_of(study):
    """Each trial's fixated words and their durations."""
    return dict(study.fixations.group_by("trial").agg(pl.struct("word", "duration")).rows())
