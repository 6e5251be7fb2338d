"""A `ScanpathModel` in transformers' `Trainer`."""

import pytest
import torch
import transformers
from readings import reading_study, reviews
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification

import gazelens
from gazelens import GazelensError, ScanpathCollator, ScanpathModel

ROWS = [row | {"label": int(row["label"] == "good")} for row in reviews(8, words=(1, 3)).to_dicts()]


@pytest.fixture
def make(encoder, tmp_path):
    def make(auto_class=AutoModel, num_labels=2, rows=ROWS, head=None, **settings):
        torch.manual_seed(0)
        loaded = auto_class.from_pretrained(encoder, num_labels=num_labels)
        model = ScanpathModel(loaded, n=1, **head or {})
        tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
        usual = {"max_steps": 2, "per_device_train_batch_size": 4, "learning_rate": 3e-3}
        usual |= {"remove_unused_columns": False, "use_cpu": True, "save_strategy": "no"}
        arguments = transformers.TrainingArguments(tmp_path, **usual | settings)
        collator = ScanpathCollator(model, tokenizer, language="de")
        return transformers.Trainer(model, arguments, collator, rows, rows)

    return make


def weights_after(trainer, **options):
    trainer.train(**options)
    return trainer.model.state_dict()


@pytest.mark.parametrize(
    ("auto_class", "num_labels", "head"),
    [
        (AutoModel, 2, {}),
        (AutoModel, 1, {"train_generator": False}),
        (AutoModelForMaskedLM, 2, {"scanpaths": "shuffled"}),
        (AutoModelForSequenceClassification, 2, {"auxiliary_weight": 0.5}),
        (AutoModelForSequenceClassification, 1, {}),
    ],
)
def test_the_saved_folder_predicts_as_the_trainer_does(
    make, tmp_path, monkeypatch, auto_class, num_labels, head
):
    monkeypatch.setattr("gazelens.analysis.predictions.RESAMPLES", 10)
    trainer = make(auto_class, num_labels, head=head)
    if num_labels == 2:
        trainer.model.config.id2label = {0: "bad", 1: "good"}
    trainer.save_model()
    (tmp_path / "README.md").write_text("Mine.")
    trainer.train()
    trainer.save_model()
    assert (tmp_path / "README.md").read_text() == "Mine."

    logits = torch.tensor(trainer.predict(ROWS).predictions)
    expected = logits.softmax(dim=1)[:, 1] if num_labels == 2 else logits[:, 0]
    for model in (tmp_path, trainer.model):
        predictions = gazelens.predict(model, ROWS)
        assert predictions.table[:, -1].to_list() == pytest.approx(expected.tolist(), abs=2e-5)
        assert predictions.scores["texts"][0] == 8

    loaded, model = ScanpathModel.from_pretrained(tmp_path), trainer.model
    batch = trainer.data_collator(ROWS)
    torch.testing.assert_close(loaded(**batch).logits, model.eval()(**batch).logits)
    assert loaded.num_parameters(only_trainable=True) == model.num_parameters(only_trainable=True)
    assert loaded.auxiliary_weight == model.auxiliary_weight


@pytest.mark.filterwarnings("ignore:.*LRP")
@pytest.mark.parametrize("auto_class", [AutoModel, AutoModelForSequenceClassification])
def test_the_folder_and_the_model_are_explained_and_audited(make, tmp_path, auto_class):
    trainer = make(auto_class)
    trainer.model.config.id2label = {0: "bad", 1: "good"}
    trainer.train()
    trainer.save_model()
    saved, live = (gazelens.Explainer(m).explain("a wonderful") for m in (tmp_path, trainer.model))
    assert saved.words.equals(live.words)
    assert saved.prediction in ("bad", "good")
    assert trainer.model.training
    result = gazelens.audit(reading_study(4, 2), model=tmp_path, methods="rollout", resamples=100)
    assert "rollout" in result.ranking["source"]


def test_a_resumed_run_ends_as_an_unbroken_one_and_the_best_model_is_loaded(make, tmp_path):
    settings = {"max_steps": 3, "save_strategy": "steps", "save_steps": 1}
    whole = weights_after(make(**settings))
    resumed = weights_after(make(**settings), resume_from_checkpoint=tmp_path / "checkpoint-2")
    torch.testing.assert_close(resumed, whole)

    settings |= {"eval_strategy": "steps", "eval_steps": 1, "load_best_model_at_end": True}
    trainer = make(**settings, metric_for_best_model="loss", greater_is_better=True)
    best = weights_after(trainer)
    assert trainer.state.best_global_step < 3
    saved = ScanpathModel.from_pretrained(trainer.state.best_model_checkpoint)
    torch.testing.assert_close(best, saved.state_dict())


@pytest.mark.filterwarnings("ignore:.*(fork|worker|checkpointing)")
def test_workers_and_gradient_checkpointing_change_no_weight(make):
    trainer = make(gradient_checkpointing=True)
    calls = []
    layer = trainer.model.encoder.encoder.layer[0].attention
    layer.register_forward_hook(lambda *_: calls.append(1))
    torch.testing.assert_close(weights_after(trainer), weights_after(make()))
    assert len(calls) == 4, "each of two steps runs the layer again for its gradients"

    collator = trainer.data_collator
    (batch,) = torch.utils.data.DataLoader(ROWS, 8, collate_fn=collator, num_workers=2, timeout=60)
    torch.testing.assert_close(batch, collator(ROWS))


def test_labels_are_smoothed_unless_that_would_drop_the_auxiliary_loss(make):
    trainer = make(label_smoothing_factor=0.2)
    trainer.train()
    result = trainer.predict(ROWS)
    logits, labels = map(torch.tensor, (result.predictions, result.label_ids))
    expected = torch.nn.functional.cross_entropy(logits, labels, label_smoothing=0.2)
    assert result.metrics["test_loss"] == pytest.approx(expected.item(), abs=1e-5)
    with pytest.raises(GazelensError, match="auxiliary loss needs the labels"):
        make(AutoModelForSequenceClassification, label_smoothing_factor=0.2).train()


@pytest.mark.parametrize("auto_class", [AutoModel, AutoModelForSequenceClassification])
def test_labels_that_are_no_classes_are_refused(make, auto_class):
    trainer = make(auto_class)
    collator, model = trainer.data_collator, trainer.model

    def batch(*labels):
        return collator([{"text": "a", "label": label} for label in labels])

    for labels, message in [
        ((0.9, 0.2), r"label 0\.9 .* regression, make the model with num_labels=1"),
        ((1, -1), "label -1 is not one of this model's classes"),
        ((1, 2), "label 2 is not one"),
        ((1, float("nan")), "not a finite number"),
        (([0, 1], [1, 1]), "several labels"),
    ]:
        with pytest.raises(GazelensError, match=message):
            batch(*labels)
    with pytest.raises(GazelensError, match="num_labels=1"):
        model(**batch(0, 1) | {"labels": torch.tensor([0.9, 0.2])})
    assert model.eval()(**batch(1.0, False)).loss == model(**batch(1, 0)).loss
    with pytest.warns(UserWarning, match="taken as unlabelled"):
        assert batch(-1, -1)["labels"].tolist() == [-100, -100]
