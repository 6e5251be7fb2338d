"""Run a gazelens `Classifier`, which uses scanpaths or times, for the explanation methods."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.needs import RULES
from gazelens.models.heads import Head
from gazelens.models.placement import weights_digest
from gazelens.models.windows import Window
from gazelens.scanpaths.batches import head_inputs
from gazelens.scanpaths.classifier import Classifier
from gazelens.scanpaths.tokens import Tokenised, group_tokens
from gazelens.study.languages import stated_or


def classifier_adapter(classifier: Classifier) -> ModelAdapter:
    if classifier._config.plain:
        adapter = ModelAdapter(classifier._model.encoder, classifier._tokenizer)
        adapter.labels = classifier._config.classes or adapter.labels
    else:
        adapter = ScanpathAdapter(classifier)
    adapter.name = classifier.name
    return adapter


class ScanpathAdapter(ModelAdapter):
    """Reads the encoder's attention, and passes gradients through the GRU.

    The scanpaths are those of seed 0. They depend on the text and not on its tokens, so masking
    words does not change them. The same is true of reading times that a classifier takes as input.
    """

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        super().__init__(classifier._model.encoder, classifier._tokenizer)
        self.labels = classifier._config.classes or ["value"]
        part = "attention over words" if classifier._config.times else "recurrent layer (GRU)"
        self.lacks[RULES] = (
            f"Layer-wise relevance propagation (LRP) has no rule for the {part} of "
            f"{classifier.name}."
        )

    def fingerprint(self) -> str:
        model, n = self._classifier._model, self._classifier._config.n
        identity = (model.arm, n, self.labels, model.encoder.config.to_json_string())
        weights = weights_digest(model)
        if model.times:
            generator = model.times.generator
            weights += f"{model.times.arm}{generator and weights_digest(generator.network)}"
        return hashlib.sha256(f"{identity}{weights}".encode()).hexdigest()

    @property
    def network(self) -> nn.Module:
        return self._classifier._model

    def _head(self) -> Head:
        return "classification"

    def _logits_of(self, output: Any, windows: Sequence[Window]) -> Tensor:
        texts = [self._tokenised(window) for window in windows]
        inputs = head_inputs(self._classifier._with_gaze(texts, 0), 0)
        model = self._classifier._model
        head = model.head or model.times_head
        assert head is not None
        if model.times:
            del inputs["text_keys"]
        logits: Tensor = head(output.last_hidden_state, **inputs).logits
        return logits

    def _tokenised(self, window: Window) -> Tokenised:
        text = group_tokens(window.inputs, window.parts, window.part_of, window.spans)
        language = stated_or(window.language, self._classifier._config.language)
        return replace(text, language=language)
