"""How honest, quick and lean is `align`? This needs GAZELENS_DATA, or downloads MECO and UCL.

    python benchmarks/align.py claims [--studies N] [--out CSV]
    python benchmarks/align.py speed [--surprisal]
    python benchmarks/align.py memory COPIES

`claims` gives real models' attention and surprisal simulated reading times.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

import gazelens
from gazelens.aligning.texts import read_texts
from gazelens.datasets.corpus import study_of_words

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from aligned import CURVES, Stored, claims

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"


def simulate(arguments):
    rows = []
    for corpus, model in (("meco", BERT), ("meco", GPT2), ("ucl", GPT2)):
        study = gazelens.load(corpus, language="en")
        (texts,) = read_texts(study, ["total_time"], count_skips=True, seed=0)
        stored = Stored(model, texts, surprisal=model == GPT2)
        heads = [source for source, head in enumerate(stored.heads) if head.head]
        rng = np.random.default_rng(arguments.seed)
        false = found = 0
        for number in range(arguments.studies):
            curve, noise = list(CURVES)[number % len(CURVES)], rng.choice([0.02, 0.1, 0.3])
            false += bool(claims(stored.rows(rng, stored.times(rng, curve, noise))))
        for _ in range(arguments.studies // 4):
            source = rng.choice(heads)
            times = stored.times(rng) * np.exp(0.06 * stored.attention(source))
            (best,) = stored.rows(rng, times)["best_head"]
            is_named = (best["layer"], best["head"]) == stored.heads[source]
            found += is_named and best["outcome"] == "clear"
        rows.append(
            {"corpus": corpus, "model": model, "studies": arguments.studies, "false": false}
            | {"planted": arguments.studies // 4, "found": found, "simulated": True}
        )
        print(rows[-1], flush=True)
    if arguments.out:
        pl.DataFrame(rows).write_csv(arguments.out)


def speed(arguments):
    """The peer is transformers itself: the bare encoder's pass over each text, twice."""
    study = gazelens.load("meco", language="en")
    model, tokenizer = (
        AutoModelForMaskedLM.from_pretrained(BERT),
        AutoTokenizer.from_pretrained(BERT),
    )
    inputs = [tokenizer(text, return_tensors="pt") for text in study.texts["string"]]
    with torch.no_grad():
        model.base_model(**inputs[0])
    for _ in range(3):
        start = time.perf_counter()
        with torch.no_grad():
            for one in inputs * 2:
                model.base_model(**one)
        middle = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            gazelens.align(study, (model, tokenizer), out=folder, surprisal=arguments.surprisal)
        bare, ours = middle - start, time.perf_counter() - middle
        print(f"bare passes {bare:.1f} s, align {ours:.1f} s, ratio {ours / bare:.2f}", flush=True)


def memory(arguments):
    """Each copy of MECO has a first word of its own, so that its texts count as new."""
    meco = gazelens.load("meco", language="en")
    rows = gazelens.reading_measures(meco).with_columns(label="string", language=pl.lit("en"))
    copies = [
        rows.with_columns(
            pl.col("item") + f"/{copy}",
            label=pl.when(word=0).then(pl.lit(str(copy))).otherwise("label"),
        )
        for copy in range(arguments.copies)
    ]
    study = study_of_words("copies", pl.concat(copies).drop("trial", "string"))
    result = gazelens.align(study, BERT, surprisal=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{result.tables['sizes']['texts'].item()} texts: at most {peak:,.0f} MB")


parser = argparse.ArgumentParser()
jobs = parser.add_subparsers(required=True)
job = jobs.add_parser("claims")
job.add_argument("--studies", type=int, default=200)
job.add_argument("--seed", type=int, default=2)
job.add_argument("--out")
job.set_defaults(run=simulate)
job = jobs.add_parser("speed")
job.add_argument("--surprisal", action="store_true", default=None)
job.set_defaults(run=speed)
job = jobs.add_parser("memory")
job.add_argument("copies", type=int)
job.set_defaults(run=memory)
chosen = parser.parse_args()
chosen.run(chosen)
