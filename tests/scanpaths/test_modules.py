"""The scanpath head in other people's training loops."""

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from readings import reviews

from gazelens import GazelensError, ScanpathCollator, ScanpathHead, ScanpathModel


def rows(n, seed=0):
    return [row | {"label": int(row["label"] == "good")} for row in reviews(n, seed).to_dicts()]


def model_and_collator(encoder, auto_class=transformers.AutoModel, **options):
    torch.manual_seed(0)
    model = ScanpathModel(auto_class.from_pretrained(encoder), 2, n=2, **options)
    return model, ScanpathCollator(
        model, transformers.AutoTokenizer.from_pretrained(encoder), language="en"
    )


def test_a_trainer_learns_evaluates_and_saves(encoder, tmp_path):
    model, collator = model_and_collator(encoder)
    settings = transformers.TrainingArguments(
        tmp_path, num_train_epochs=4, learning_rate=3e-3, remove_unused_columns=False, use_cpu=True
    )
    trainer = transformers.Trainer(model, settings, collator, rows(80))
    trainer.train()
    result = trainer.predict(rows(20, seed=9))
    assert (result.predictions.argmax(axis=1) == result.label_ids).mean() > 0.9

    trainer.save_model(tmp_path / "saved")
    reloaded, _ = model_and_collator(encoder)
    reloaded.load_state_dict(safetensors.torch.load_file(tmp_path / "saved/model.safetensors"))
    alone = reloaded.eval()(**collator(rows(20, seed=9)[3:4])).logits
    assert alone[0].tolist() == pytest.approx(result.predictions[3].tolist(), abs=1e-4)


@pytest.mark.parametrize("learns", [True, False])
def test_the_loss_reaches_the_generator_only_if_asked(encoder, generator, learns):
    for source in (None, generator):
        model, collator = model_and_collator(encoder, generator=source, train_generator=learns)
        model(**collator(rows(4))).loss.backward()
        gradient = model.head.generator.out.weight.grad
        assert (gradient is not None and bool(gradient.any())) == learns


def test_the_auxiliary_loss_adds_to_a_classifier_s_own_and_costs_nothing_afterwards(encoder):
    model, collator = model_and_collator(
        encoder, transformers.AutoModelForSequenceClassification, auxiliary_weight=0.5
    )
    batch = collator(rows(4))
    inputs = {
        name: batch[name] for name in ("input_ids", "attention_mask", "token_type_ids", "labels")
    }
    torch.manual_seed(1)
    loss = model(**batch).loss
    torch.manual_seed(1)
    output = model.encoder(**inputs, output_hidden_states=True)
    words = (batch[name] for name in ("word_tokens", "word_vectors", "text_keys", "labels"))
    torch.testing.assert_close(
        loss, output.loss + 0.5 * model.head(output.hidden_states[-1], *words).loss
    )
    torch.testing.assert_close(model.eval()(**batch).logits, model.encoder(**inputs).logits)


def test_the_head_takes_any_states_and_draws_anew_only_in_training(encoder):
    head, embedding = ScanpathHead(8, 1), torch.nn.Embedding(200, 8)
    head.reader.dropout.p = 0
    collator = ScanpathCollator(head, transformers.AutoTokenizer.from_pretrained(encoder))
    batch = collator([{"text": "of it in a mountain", "text_pair": "an elephant", "label": 0.5}])
    inputs = [embedding(batch["input_ids"])]
    inputs += [batch[name] for name in ("word_tokens", "word_vectors", "text_keys", "labels")]
    assert head(*inputs).loss != head(*inputs).loss
    assert head.eval()(*inputs).loss == head(*inputs).loss


@pytest.mark.parametrize("arm", ["left-to-right", "real"])
def test_each_text_counts_once_in_the_loss_however_many_scanpaths_it_has(encoder, arm):
    model, collator = model_and_collator(encoder, scanpaths=arm)
    batch = collator(rows(3)) | {"labels": torch.tensor([1, 0, -100])}
    paths = [[np.array([0, 1]), np.array([1])], [np.array([1, 0])], [np.array([0])]]
    given = paths
    if arm == "left-to-right":
        paths, given = [[np.arange(len(row["text"].split()))] for row in rows(3)], None
    model.eval()
    losses = []
    for index in (0, 1):
        states = model.encoder(batch["input_ids"], batch["attention_mask"]).last_hidden_state
        logits = [
            model.head.reader(
                states, batch["word_tokens"], torch.tensor([index]), torch.tensor(path)[None], None
            )[0]
            for path in paths[index]
        ]
        losses.append(-torch.stack(logits).log_softmax(dim=1)[:, batch["labels"][index]].mean())
    torch.testing.assert_close(model(**batch, scanpaths=given).loss, sum(losses) / 2)


def test_arms_that_lack_what_they_need_are_refused(encoder):
    with pytest.raises(GazelensError, match="pass a model for sequence classification"):
        model_and_collator(encoder, scanpaths="none")
    model, collator = model_and_collator(encoder, scanpaths="real")
    with pytest.raises(GazelensError, match="Every text needs its `scanpaths`"):
        model(**collator(rows(2)))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"label": 1}, "remove_unused_columns=False"),
        ({"text": "a", "label": "good"}, "Labels must be numbers"),
        ({"text": "it " * 70}, "has 72 tokens, but the encoder takes at most 64"),
    ],
)
def test_bad_rows_are_named(encoder, row, message):
    with pytest.raises(GazelensError, match=message):
        model_and_collator(encoder)[1]([row])


def test_a_batch_with_only_some_labels_is_refused(encoder):
    with pytest.raises(GazelensError, match="label is missing in 1 of this batch's 2 rows"):
        model_and_collator(encoder)[1]([{"text": "a"}, {"text": "it", "label": 1}])
