"""Our surprisal against that of minicons, and against the column that OneStop publishes.

    pip install --no-deps minicons wonderwords
    python benchmarks/surprisal.py IA_REPORT

The file is an interest-area report of OneStop, with `gpt2_surprisal` in nats.
"""

import sys

import numpy as np
import polars as pl
from minicons.scorer import IncrementalLMScorer

from gazelens.models.language_model import STRAIGHT_QUOTES
from gazelens.models.plain_models import load_language_model
from gazelens.models.surprisal import causal_surprisal
from gazelens.study.passages import Passage
from gazelens.study.words import as_array, split_words, token_words

MODEL = "openai-community/gpt2"
ours, peer = load_language_model(MODEL, MODEL, None), IncrementalLMScorer(MODEL, "cpu")
words = pl.read_csv(sys.argv[1], infer_schema=False).with_columns(pl.col("IA_ID").cast(int))
words = words.unique(["unique_paragraph_id", "IA_ID"]).sort("unique_paragraph_id", "IA_ID")

found, published, minicons = [], [], []
for paragraph in words.partition_by("unique_paragraph_id"):
    text = " ".join(paragraph["IA_LABEL"])
    spans = split_words(text)
    tokens = ours.tokenize(Passage(text, as_array(spans), "en", "", None, None, None))
    found += causal_surprisal(ours, tokens, *ours.read([tokens], predict=True)).tolist()
    published += (paragraph["gpt2_surprisal"].cast(float) / np.log(2)).to_list()
    text = text.translate(STRAIGHT_QUOTES)
    options = {"surprisal": True, "base_two": True, "bos_token": True, "bow_correction": True}
    (tokens,) = peer.token_score([text], **options)
    offsets = peer.tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
    minicons += (np.array([bits for _, bits in tokens[1:]]) @ token_words(spans, offsets)).tolist()

print(f"{len(found):,} words")
for name, theirs in (("minicons", minicons), ("OneStop", published)):
    apart = np.abs(np.subtract(found, theirs))
    print(
        f"{name}: Pearson {np.corrcoef(found, theirs)[0, 1]:.4f}; they differ by a median of "
        f"{np.median(apart):.1e} bits, and at most {apart.max():.1e}"
    )
