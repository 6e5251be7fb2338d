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
from gazelens.scanpaths.classifier import with_generated
from gazelens.scanpaths.tokens import tokenise
from gazelens.training.classifier import ClassifierJob
from gazelens.training.loop import Trainer, TrainingSettings, epoch_batches
from gazelens.training.options import ClassifierDesign
from gazelens.training.splitting import TrainingSplit

BATCH_SIZE = 32
PREDICTION_ROUNDS = 10


def prepare(arm, texts, options):
    """A trainer and its job, ready to step, and the tokenised texts."""
    classes, _ = choose_classes(texts.examples, None)
    settings = TrainingSettings(
        epochs=1, batch_size=BATCH_SIZE, learning_rate=1e-5, patience=1, seed=0
    )
    trainer = Trainer(Path(tempfile.mkdtemp()), settings, options.device)
    plain = arm == "none"
    encoder, tokenizer = load_encoder(options.encoder, classes if plain else None)
    generator = None if plain else options.generator
    model = gazelens.ScanpathModel(
        encoder.to(trainer.device), len(classes), scanpaths=arm, generator=generator, n=options.n
    )
    tokenised, _ = tokenise(texts, tokenizer, token_limit(encoder, tokenizer), truncate=False)
    split = TrainingSplit(training=list(range(len(tokenised))), validation=[])
    targets = targets_of(texts.examples, classes)
    job = ClassifierJob(model, tokenizer.pad_token_id, tokenised, targets, split, regression=False)
    trainer.prepare(job)
    return trainer, job, tokenised


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def print_ratio(name, rounds):
    plain, joint = (sum(times) / len(times) for times in zip(*rounds, strict=True))
    ratios = [joint_time / plain_time for plain_time, joint_time in rounds]
    print(
        f"{name}: text only {plain:.3f} s, joint {joint:.3f} s, {joint / plain:.2f}× "
        f"({min(ratios):.2f} to {max(ratios):.2f} over {len(rounds)} rounds)"
    )


def print_peak_memory(trainer, job):
    longest = sorted(job.training_set, key=lambda index: job.lengths[index])[-BATCH_SIZE:]
    job.train()
    for _ in range(2):  # The optimiser's state is there from the second step on.
        trainer.step(longest)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"peak memory of joint training, on the {BATCH_SIZE} longest texts: {peak:.1f} GB")
    if trainer.device.type == "cuda":
        print(f"and on the GPU: {torch.cuda.max_memory_allocated(trainer.device) / 1e9:.1f} GB")


def print_scanpath_lengths(texts, study, items):
    generated = statistics.mean(len(path) for text in texts for path in text.scanpaths)
    fixations = study.fixations.drop_nulls("word").join(study.trials, on="trial")
    human = fixations.join(items.to_frame(), on="item").group_by("trial").len()["len"].mean()
    print(f"fixations per scanpath: {generated:.1f}; people {human:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=ClassifierDesign.encoder)
    parser.add_argument("--generator")
    parser.add_argument("--n", type=int, default=7)
    parser.add_argument("--batches", type=int, default=10)
    parser.add_argument("--texts", type=int, default=200)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    study = gazelens.load("etsa")
    texts = open_texts(study, Columns())
    joint_trainer, joint_job, tokenised = prepare("joint", texts, options)
    print_peak_memory(joint_trainer, joint_job)
    plain_trainer, plain_job, _ = prepare("none", texts, options)
    generator = joint_job.model.head.generator_model

    stride = len(tokenised) // options.texts
    tested = list(range(len(tokenised)))[::stride][: options.texts]
    read = with_generated([tokenised[index] for index in tested], generator, options.n, 0)
    print_scanpath_lengths(read, study, study.items["item"].gather(tested))

    rounds = []
    for _ in range(PREDICTION_ROUNDS):
        generator.vectors.clear_cache()
        rounds.append([timed(job.outputs, tested) for job in (plain_job, joint_job)])
    print_ratio(f"predicting {len(tested)} texts", rounds)

    if options.batches:
        # One more batch warms up, and is not counted.
        batches = epoch_batches(joint_job.training_set, joint_job.lengths, BATCH_SIZE, [0, 0])[
            : options.batches + 1
        ]
        generator.vectors([tokenised[index].words for batch in batches for index in batch])
        plain_job.train()
        joint_job.train()
        trainers = plain_trainer, joint_trainer
        rounds = [[timed(trainer.step, batch) for trainer in trainers] for batch in batches]
        print_ratio("a training step", rounds[1:])


if __name__ == "__main__":
    main()
