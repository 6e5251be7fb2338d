"""A decoder's methods against the same made the usual way, and the memory of a long prompt.

    GAZELENS_DATA=DATA python benchmarks/decoders.py speed|memory [--model M] [--device D]

Both sides explain the right answer to WebQAmGaze's first English questions, compute only that
answer's logits, take turns, and cache nothing. The peer makes each one-pass method in a pass of its
own; its occlusion is Captum's, with as many texts in a batch as ours.
"""

import argparse
import resource
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import gazelens
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.engine import explain_texts
from gazelens.explaining.methods import resolve
from gazelens.explaining.study_items import task_inputs
from gazelens.explaining.tasks import TaskOptions, task_for
from gazelens.explaining.tasks.base import TargetedWindows
from gazelens.study.words import word_of_tokens

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
import peer
from closeness import ONE_PASS, reference_prompt


def ours(task, requests, names):
    texts = [(request, task.encode(request)) for request in requests]
    found = dict(explain_texts(task, texts, resolve(names)[0]))
    results = [found[number].results[0] for number in range(len(requests))]
    return [result.by_token | result.by_word for result in results]


def forced(task, request):
    prompt = reference_prompt(request.text, request.question)
    encoded, target = peer.with_answer(task.adapter.tokenizer, prompt, request.answer)
    return {key: value.to(task.adapter.model.device) for key, value in encoded.items()}, target


def separately(task, request):
    model, (encoded, target) = task.adapter.model, forced(task, request)
    for _ in range(3):
        with torch.no_grad():
            output = model(**encoded, output_attentions=True, logits_to_keep=len(target))
    scores = peer.attention_methods(output.attentions, list(range(-len(target), 0)))
    return scores | {name: getattr(peer, name)(model, encoded, target) for name in ONE_PASS[3:]}


def captums_occlusion(task, request):
    (window,), (encoded, target) = task.encode(request), forced(task, request)
    ids, words = encoded["input_ids"], len(request.words)
    word_of = torch.full_like(ids[0], words)
    word_of[window.context] = torch.tensor(word_of_tokens(request.words, window.offsets))
    hidden = torch.where(word_of < words, task.adapter.mask_id, ids)
    batch = max(task.adapter.batch_tokens // ids.shape[1], 1)
    scores = peer.occlusion(task.adapter.model, encoded, target, hidden, word_of, batch)
    return {"occlusion": np.array(scores)}


def race(title, task, requests, names, theirs, rounds):
    sides = [lambda: ours(task, requests, names), lambda: [theirs(task, r) for r in requests]]
    ours(task, requests[:1], ONE_PASS[:1])
    seconds, found = [[], []], [None, None]
    for _ in range(rounds):
        for side, run in enumerate(sides):
            start = time.perf_counter()
            found[side] = run()
            seconds[side].append(time.perf_counter() - start)
    error = max(
        np.abs(a[name] - b[name]).max() / np.abs(b[name]).max()
        for a, b in zip(*found, strict=True)
        for name in names
    )
    ratios = np.divide(seconds[1], seconds[0])
    print(
        f"{title}: {statistics.median(seconds[0]) / len(requests):.2f} s an item, "
        f"{np.median(ratios):.2f}× as fast ({ratios.min():.2f} to {ratios.max():.2f}); "
        f"largest relative difference {error:.1e}",
        flush=True,
    )


def speed(name, options):
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(options.device)
    task = task_for(ModelAdapter(model, tokenizer), TaskOptions(gold=True))
    # The peer does not write an answer of its own either.
    task.fix_targets = lambda _, windows: TargetedWindows(
        [task.with_target(w, w.target) for w in windows], ""
    )
    study = gazelens.load("webqamgaze", language="en")
    requests = [
        replace(request, question=request.question.strip())
        for request in task_inputs(study, True).values()
        if request.answer_span
    ]
    race("Occlusion", task, requests[:2], ["occlusion"], captums_occlusion, options.rounds)
    model.set_attn_implementation("eager")
    race("Six one-pass methods", task, requests[:8], ONE_PASS, separately, options.rounds)


def memory(name, options):
    explainer = gazelens.Explainer(name, device=options.device)
    tokenizer = AutoTokenizer.from_pretrained(name)
    prose = " ".join(gazelens.load("example").texts["string"]) * 2
    text = tokenizer.decode(tokenizer.encode(prose)[:945])
    explanation = explainer.explain(text, question="What do bees do?", answer="a waggle dance")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{explanation.tokens.height} tokens, {len(explanation.methods)} methods: {peak:.2f} GB")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("what", choices=["speed", "memory"])
parser.add_argument("--model")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--device", default="cpu")
options = parser.parse_args()
if options.what == "speed":
    speed(options.model or "HuggingFaceTB/SmolLM2-135M-Instruct", options)
else:
    memory(options.model or "HuggingFaceTB/SmolLM2-360M-Instruct", options)
