import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
from readings import reviews

import gazelens
from gazelens import GazelensError
from gazelens.datasets.texts import open_texts
from gazelens.formats.examples import Columns
from gazelens.training import loop
from gazelens.training.splitting import split_examples

SETTINGS = {"epochs": 2, "n": 2, "batch_size": 8, "learning_rate": 1e-3}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


def weights(folder):
    return {
        f"{file.relative_to(folder)}/{key}": value
        for file in folder.rglob("*.safetensors")
        for key, value in safetensors.torch.load_file(file).items()
    }


def history(folder):
    return json.loads((folder / "gazelens.json").read_text())["training"]["history"]


def test_a_run_that_is_cut_off_resumes_and_ends_as_an_unbroken_one(
    encoder, generator, tmp_path, monkeypatch, caplog
):
    def train(out, **changes):
        options = SETTINGS | {"encoder": encoder, "generator": generator} | changes
        gazelens.train_classifier(reviews(27), tmp_path / out, **options)

    train("whole")
    step = loop.Trainer.step
    taken = []

    def interrupted_step(trainer, batch):
        taken.append(batch)
        if len(taken) == 5:
            raise KeyboardInterrupt
        return step(trainer, batch)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop.Trainer, "step", interrupted_step)
    with pytest.raises(KeyboardInterrupt):
        train("cut")
    assert not (tmp_path / "cut").exists()
    # Released checkpoints have these names, and count the optimiser's state in this order.
    with safetensors.safe_open(tmp_path / "cut.checkpoint", "pt") as file:
        shapes = {key: file.get_slice(key).get_shape() for key in list(file.keys())}
    n_encoder = sum(key.startswith("weight/model.encoder.") for key in shapes)
    for offset, name in ((0, "reader.gru.weight_ih"), (6, "generator.start")):
        assert shapes[f"optimiser/{n_encoder + offset}/exp_avg"] == shapes[f"weight/model.{name}"]
    with pytest.raises(GazelensError, match="other data or settings"):
        train("cut", seed=1)
    with caplog.at_level("INFO", "gazelens"):
        train("cut")
    assert "Resuming from step 4" in caplog.text
    assert len(taken) == 7
    assert history(tmp_path / "cut") == history(tmp_path / "whole")
    torch.testing.assert_close(
        weights(tmp_path / "cut"), weights(tmp_path / "whole"), rtol=0, atol=0
    )
    assert not list(tmp_path.glob("*.checkpoint"))


def test_training_stops_early_and_keeps_the_best_epoch(encoder, tmp_path):
    contrary = reviews(20, seed=3).with_columns(label=reviews(20)["label"].reverse())
    options = SETTINGS | {"epochs": 30, "patience": 2, "learning_rate": 1e-2}
    classifier = gazelens.train_classifier(
        reviews(60), tmp_path, encoder=encoder, scanpaths="shuffled", validation=contrary, **options
    )
    accuracies = [epoch["accuracy"] for epoch in history(tmp_path)]
    assert len(accuracies) < 10
    assert classifier.evaluate(contrary)["estimate"][0] == max(accuracies) == accuracies[-3]


@pytest.mark.parametrize(("metric", "best"), [(None, 2), ("loss", 1)])
def test_the_metric_chooses_the_epoch(encoder, tmp_path, monkeypatch, metric, best):
    """The first epoch is sure of three texts and just misses one. The second just gets all four."""
    margins = iter([[5, 5, 5, -0.1], [0.1] * 4])
    monkeypatch.setattr(
        loop.Trainer, "outputs", lambda *_: [[0, margin] for margin in next(margins)]
    )
    good = reviews(20, seed=3).filter(label="good").head(4)
    options = SETTINGS | {"encoder": encoder, "scanpaths": "none", "validation": good}
    gazelens.train_classifier(reviews(8), tmp_path, metric=metric, **options)
    assert json.loads((tmp_path / "gazelens.json").read_text())["training"]["best_epoch"] == best


@pytest.mark.parametrize("decay", [False, True])
def test_the_learning_rate_falls_as_under_transformers_schedule(
    encoder, tmp_path, monkeypatch, decay
):
    import transformers

    optimiser = torch.optim.SGD([torch.zeros(1)], 1e-3)
    schedule = transformers.get_scheduler("linear" if decay else "constant", optimiser, 0, 4)
    rates = []

    def step(trainer, _):
        rates.append((trainer._optimiser.param_groups[0]["lr"], schedule.get_last_lr()[0]))
        optimiser.step()
        schedule.step()
        return 0.0

    monkeypatch.setattr(loop.Trainer, "step", step)
    options = SETTINGS | {"encoder": encoder, "scanpaths": "none", "decay": decay}
    gazelens.train_classifier(reviews(16), tmp_path, **options)
    actual, expected = zip(*rates, strict=True)
    assert len(actual) == 4
    assert actual == pytest.approx(expected)


@pytest.fixture
def encoder_without_dropout(encoder, tmp_path):
    """The encoder without dropout, so that runs differ only in how they share out the work."""
    import transformers

    off = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    transformers.AutoModel.from_pretrained(encoder, **off).save_pretrained(
        tmp_path / "without_dropout"
    )
    transformers.AutoTokenizer.from_pretrained(encoder).save_pretrained(
        tmp_path / "without_dropout"
    )
    return tmp_path / "without_dropout"


def test_two_processes_learn_what_one_does(encoder_without_dropout, generator, tmp_path):
    """The last batch of an epoch has one text, so one process has none."""
    reviews(19).write_csv(tmp_path / "t.csv")
    (tmp_path / "both.py").write_text(
        "import gazelens\n"
        f"options = {SETTINGS | {'encoder': str(encoder_without_dropout), 'device': 'cpu'}!r}\n"
        "gazelens.train_classifier('t.csv', 'two', scanpaths='none', **options)\n"
        f"gazelens.train_classifier('t.csv', 'joint', generator={str(generator)!r}, **options)\n"
    )
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*launch, *local, "both.py"], cwd=tmp_path, check=True, timeout=300)
    gazelens.train_classifier(
        tmp_path / "t.csv",
        tmp_path / "one",
        encoder=encoder_without_dropout,
        scanpaths="none",
        **SETTINGS,
    )
    for two, one in zip(history(tmp_path / "two"), history(tmp_path / "one"), strict=True):
        assert two == pytest.approx(one, abs=1e-5)
    assert len(history(tmp_path / "joint")) == 2


def test_a_batch_taken_in_parts_gives_the_same_step(encoder_without_dropout, tmp_path, monkeypatch):
    for out, budget in (("whole", 2048), ("parts", 20)):
        monkeypatch.setattr("gazelens.scanpaths.batches.CPU_BUDGET", budget)
        options = SETTINGS | {
            "encoder": encoder_without_dropout,
            "scanpaths": "none",
            "device": "cpu",
        }
        gazelens.train_classifier(reviews(19), tmp_path / out, **options)
    assert history(tmp_path / "parts")[-1] == pytest.approx(
        history(tmp_path / "whole")[-1], abs=1e-5
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16], ids=str)
def test_mixed_precision_learns(encoder, generator, tmp_path, monkeypatch, device, precision):
    monkeypatch.setattr(loop, "mixed_precision", lambda _: precision)
    options = SETTINGS | {"epochs": 5, "n": 1, "learning_rate": 3e-3, "device": device}
    gazelens.train_classifier(
        reviews(60), tmp_path, encoder=encoder, generator=generator, **options
    )
    assert min(epoch["training_loss"] for epoch in history(tmp_path)) < np.log(2) / 2
    assert {value.dtype for value in weights(tmp_path).values()} == {torch.float32}


def test_the_split_keeps_copies_together_and_classes_in_proportion():
    rows = [{"text": f"text {n // 2}", "label": int(n % 10 < 2)} for n in range(200)]
    labels = [row["label"] for row in rows]
    training, validation = split_examples([open_texts(rows, Columns())], labels, None, 0)
    assert sorted(training + validation) == list(range(200))
    assert not {n // 2 for n in training} & {n // 2 for n in validation}
    assert np.mean([labels[n] for n in validation]) == pytest.approx(0.2)
