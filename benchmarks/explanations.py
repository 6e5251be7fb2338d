"""All five methods together, against the same five made separately.

    python benchmarks/explanations.py [--model M] [--items N] [--rounds N] [--device D]

The peer takes one item at a time, as Captum's users do: a plain forward pass for each attention
method, Captum's Gradient×Input, and Captum's again with LRP's rules hooked in. It is also timed
with one forward pass shared by its three attention methods. Both sides use the same model, items
and threads, take turns, and cache nothing. The items are XQuAD's first English paragraphs.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

import gazelens
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.engine import explain_texts
from gazelens.explaining.methods import default_methods
from gazelens.explaining.tasks import TaskInput, task_for
from gazelens.study.passages import passages
from gazelens.study.scores import METHODS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
import peer


def prepared(task, item):
    request = TaskInput(item.text, item.words, item.question)
    return request, task.encode(request)


def together(task, items):
    methods, found = default_methods(task.adapter), {}
    for number, explained in explain_texts(task, [prepared(task, item) for item in items], methods):
        for method in methods:
            explained.word_scores(method, items[number].words)
        found[number] = explained.results[0].by_token
    return [found[number] for number in range(len(items))]


def separately(model, tokenizer, items, attention_passes):
    found = []
    for item in items:
        encoded = tokenizer(item.question, item.text, return_tensors="pt").to(model.device)
        context = peer.context_of(encoded)
        for _ in range(attention_passes):
            output = peer.forward(model, encoded)
        target = peer.best_span(output, context)
        scores = peer.attention_methods(output.attentions, context)
        scores["gradient_x_input"] = peer.gradient_x_input(model, encoded, target)
        scores["lrp"] = peer.lrp(model, encoded, target)
        found.append(scores)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    parser.add_argument("--items", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    model = AutoModelForQuestionAnswering.from_pretrained(
        options.model, attn_implementation="eager"
    )
    model.to(options.device).eval()
    task = task_for(ModelAdapter(model, tokenizer))
    paragraphs = {p.text: p for p in passages(gazelens.load("xquad", language="en")).values()}
    items = [p for p in paragraphs.values() if len(prepared(task, p)[1]) == 1]
    items = items[: options.items]

    sides = {
        "gazelens": lambda items: together(task, items),
        "separate": lambda items: separately(model, tokenizer, items, 3),
        "separate, one pass for attention": lambda items: separately(model, tokenizer, items, 1),
    }
    ours, theirs, *_ = (side(items[:6]) for side in sides.values())
    error = max(
        np.abs(a[method] - b[method]).max() / np.abs(b[method]).max()
        for a, b in zip(ours, theirs, strict=True)
        for method in METHODS
    )

    seconds = {name: [] for name in sides}
    for _ in range(options.rounds):
        for name, side in sides.items():
            start = time.perf_counter()
            side(items)
            seconds[name].append(time.perf_counter() - start)

    tokens = statistics.mean(len(prepared(task, p)[1][0]) for p in items)
    print(f"{len(items)} items of {tokens:.0f} tokens, {torch.get_num_threads()} threads")
    print(f"largest relative difference between the two sides' scores: {error:.1e}")
    for name, times in seconds.items():
        ratios = [a / b for a, b in zip(times, seconds["gazelens"], strict=True)]
        print(
            f"{name:34} {1000 * statistics.median(times) / len(items):5.0f} ms an item, "
            f"{statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
        )


if __name__ == "__main__":
    main()
