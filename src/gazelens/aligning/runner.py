"""Run each model, and then its untrained twin, over all languages."""

import logging
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from gazelens.aligning import notes
from gazelens.aligning.findings import Twins
from gazelens.aligning.measuring import Measured, count_tokens, measure, word_values
from gazelens.aligning.options import AlignOptions
from gazelens.aligning.texts import ReadTexts
from gazelens.analysis.metrics import Floats
from gazelens.analysis.tables import Row
from gazelens.errors import GazelensError
from gazelens.progress import track
from gazelens.report.align.results import NO_HEAD, NOT_ASKED, SLOW
from gazelens.report.wording import language_name

if TYPE_CHECKING:
    from gazelens.models.language_model import LanguageModel

QUICK_PSEUDO_SURPRISAL = 1e12
"""In parameters times tokens. Two cores take about a minute for this, with the untrained model."""
_log = logging.getLogger(__name__)


class ModelRunner:
    """One model is in memory at a time. Checkpoints of one architecture share their twin.

    Attributes:
        models: The rows of the table `models`.
        notes: What the report should say about them.
    """

    def __init__(self, languages: Sequence[ReadTexts], options: AlignOptions) -> None:
        self._languages, self._options = languages, options
        self._untrained: dict[tuple[str, bool], list[Measured]] = {}
        self.models: list[Row] = []
        self.notes: list[str] = []

    def run(self, name: str, source: Any) -> dict[str, Twins]:
        """The results of a model and of its untrained twin, by language."""
        from gazelens.models import plain_models

        options = self._options
        model = plain_models.load_language_model(name, source, options.device, options.dtype)
        self.models.append(self._describe(model))
        surprisal = self.models[-1]["untested"] is None
        if not model.heads and not surprisal:
            raise GazelensError(
                f"There is nothing to compare with reading times, because {name} has no attention "
                "weights between tokens and its surprisal is not being tested. Choose a model with "
                "attention, or test the surprisal of a model that predicts tokens."
            )
        if model.model.config.is_encoder_decoder:
            self.notes.append(
                f"{name} is an encoder-decoder, and only its encoder's attention is tested."
            )
        tokens = []
        for texts in self._languages:
            counts, unknown = count_tokens(model, texts)
            self.notes += notes.on_tokens(model, texts, counts, unknown)
            tokens.append(counts)

        key = plain_models.architecture_key(model), surprisal
        trained = list(self._measure(model, tokens, surprisal))
        if key not in self._untrained:
            twin = plain_models.untrained_twin(model, options.seed)
            self._untrained[key] = list(self._measure(twin, tokens, surprisal))
        guessing = [counts.mean() * math.log2(model.vocabulary_size) for counts in tokens]
        return {
            texts.language: Twins(trained[n], self._untrained[key][n], model.kind, guessing[n])
            for n, texts in enumerate(self._languages)
        }

    def _describe(self, model: "LanguageModel") -> Row:
        """Its size, and whether its surprisal is to be tested."""
        from gazelens.models.surprisal import pseudo_surprisal_tokens

        layers = sum(head.head is None for head in model.heads)
        row: Row = {"model": model.name, "kind": model.kind, "untested": None}
        row |= {"layers": layers, "heads": len(model.heads) - layers}
        if model.kind is None or self._options.surprisal is False:
            return row | {"untested": NO_HEAD if model.kind is None else NOT_ASKED}
        if model.kind == "masked":
            tokens = masked = 0
            for passage in (passage for texts in self._languages for passage in texts.passages):
                text = model.tokenize(passage)
                tokens += len(text.ids)
                masked += pseudo_surprisal_tokens(model, text)
            row["surprisal_cost"] = round(masked / max(tokens, 1))
            work = masked * model.model.num_parameters(exclude_embeddings=True)
            is_slow = model.device.type == "cpu" and work > QUICK_PSEUDO_SURPRISAL
            if is_slow and model.heads and self._options.surprisal is None:
                row["untested"] = SLOW
        return row

    def _measure(
        self, model: "LanguageModel", tokens: list[Floats], surprisal: bool
    ) -> Iterator[Measured]:
        options = self._options
        for texts, counts in zip(self._languages, tokens, strict=True):
            _log.info("Running %s on the texts in %s.", model.name, language_name(texts.language))
            values = word_values(
                model, texts, surprisal=surprisal, visible_only=options.visible_only
            )
            shown = track(values, "Texts", len(texts.passages))
            yield measure(texts, model.heads, counts, shown, options.baseline)
