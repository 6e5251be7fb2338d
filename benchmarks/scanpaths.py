"""What scanpaths add to a training step and to prediction, against the text alone.

    python benchmarks/scanpaths.py [--encoder M] [--generator G] [--n N] [--batches N] [--texts N]
                                   [--device D]

Both sides take the same batches of ETSA's sentences, in turns. Training is timed as in a later
epoch, with the generator's word vectors cached. Prediction is timed on texts never seen before.
"""

import argparse
import resource
import statistics
import tempfile
import time
from pathlib import Path

import torch

import gazelens
from gazelens.datasets.texts import open_texts
from gazelens.formats.examples import Columns
from gazelens.formats.labels import choose_classes, targets_of
from gazelens.models.loading import load_encoder, token_limit
from gazelens.scanpaths.classifier_model import ClassifierModel
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.tokens import tokenise
from gazelens.training.classifier import ENCODER, ClassifierJob
from gazelens.training.loop import Trainer, TrainingSettings, epoch_batches


def side(arm, texts, options):
    classes, _ = choose_classes(texts.examples, None)
    trainer = Trainer(Path(tempfile.mkdtemp()), TrainingSettings(1, 32, 1e-5, 1, 0), options.device)
    encoder, tokenizer = load_encoder(options.encoder, classes if arm == "none" else None)
    core = None if arm == "none" else GeneratorModel.load(options.generator, trainer.device)
    model = ClassifierModel(encoder, tokenizer, len(classes), arm, options.n, arm == "none", core)
    tokenised, _ = tokenise(texts, tokenizer, token_limit(encoder, tokenizer), False)
    split = (list(range(len(tokenised))), [])
    job = ClassifierJob(model, tokenised, targets_of(texts.examples, classes), split, False)
    trainer.prepare(job)
    return trainer, job, tokenised


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def show(name, rounds):
    plain, joint = (sum(times) / len(times) for times in zip(*rounds, strict=True))
    ratios = [b / a for a, b in rounds]
    print(
        f"{name}: text only {plain:.3f} s, joint {joint:.3f} s, {joint / plain:.2f}× "
        f"({min(ratios):.2f} to {max(ratios):.2f} over {len(rounds)} rounds)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--generator")
    parser.add_argument("--n", type=int, default=7)
    parser.add_argument("--batches", type=int, default=10)
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    study = gazelens.load("etsa")
    texts = open_texts(study, Columns())
    joint, job, tokenised = side("joint", texts, options)
    job.train()
    for _ in range(2):  # The optimiser's state is there from the second step on.
        joint.step(sorted(job.training_set, key=job.lengths.__getitem__)[-32:])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"peak memory of joint training, on the 32 longest texts: {peak:.1f} GB")
    if joint.device.type == "cuda":
        print(f"and on the GPU: {torch.cuda.max_memory_allocated(joint.device) / 1e9:.1f} GB")

    plain, plain_job, _ = side("none", texts, options)
    chosen = tokenised[:: len(tokenised) // options.texts][: options.texts]
    lengths = [len(path) for own in job.model.scanpaths(chosen, 0) for path in own]
    human = study.fixations.drop_nulls("word").join(study.trials, on="trial")
    items = study.items["item"].gather_every(len(tokenised) // options.texts).head(options.texts)
    human = human.join(items.to_frame(), on="item").group_by("trial").len()["len"]
    print(f"fixations a scanpath: {statistics.mean(lengths):.1f}; people {human.mean():.1f}")

    rounds = []
    for _ in range(3):
        job.model.core.vectors.forget()
        rounds.append([timed(own.model.predict, chosen, 0) for own in (plain_job, job)])
    show(f"predicting {len(chosen)} texts", rounds)

    batches = epoch_batches(job, 32, [0, 0])[: options.batches + bool(options.batches)]
    job.model.core.vectors([tokenised[index].words for batch in batches for index in batch])
    for own in (plain_job, job):
        own.train()
    rounds = [[timed(own.step, batch) for own in (plain, joint)] for batch in batches]
    if options.batches:
        show("a training step", rounds[1:])


if __name__ == "__main__":
    main()
