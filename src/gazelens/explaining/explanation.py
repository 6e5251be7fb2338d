"""The explanation of one prediction."""

from dataclasses import dataclass, field
from html import escape

import polars as pl

from gazelens.study.heat import heat_map_html
from gazelens.study.scores import source_label


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """The explanation of one prediction, as `Explainer.explain` returns it.

    A notebook shows it as one heat map for each method.

    Attributes:
        context: The text that was explained.
        question: The question about the text, or None.
        prediction: The answer or class that the model predicted.
        logit: The model's output that was explained. This is the start logit plus the end logit of
            an extracted answer, the logit of a class, or the sum of the logits of a generated
            answer's tokens. A long text is read in overlapping windows, and this is then the value
            in the best window.
        words: A table with a row for each word. Its columns are `word` (the word's index), `start`
            and `end` (its character offsets), `string`, and the scores of each method. A word that
            the tokenizer drops has null scores.
        tokens: A table with a row for each token. Its columns are `window`, `token`, `start`,
            `end`, and the scores of each method. `start` and `end` are null for the question's
            tokens and for special tokens. If a method scores whole words, each token has its word's
            score.
        checks: Numbers that show how well a method worked, such as the `completeness_error` of
            integrated gradients.
        answer: The answer or label that was explained, if you passed one in place of the
            prediction.
        thought: The reasoning that the model wrote before its answer, or None.
    """

    context: str
    question: str | None
    prediction: str
    logit: float
    words: pl.DataFrame
    tokens: pl.DataFrame
    checks: dict[str, float] = field(default_factory=dict)
    answer: str | None = None
    thought: str | None = None

    @property
    def methods(self) -> list[str]:
        """The names of the methods that ran."""
        return self.words.drop("word", "start", "end", "string").columns

    def __repr__(self) -> str:
        return f"<Explanation of {self.prediction!r}>\n{self.words}"

    def _repr_html_(self) -> str:
        spans = self.words.select("start", "end").rows()
        maps = "".join(
            f"<p><b>{escape(source_label(method))}</b></p>"
            + heat_map_html(self.context, spans, self.words[method].to_numpy())
            for method in self.methods
        )
        question = f'<p dir="auto">{escape(self.question)}</p>' if self.question else ""
        prediction = f"<p>Prediction: <b><bdi>{escape(self.prediction)}</bdi></b></p>"
        if self.answer is not None:
            prediction += f"<p>Explained answer: <b><bdi>{escape(self.answer)}</bdi></b></p>"
        return f"<div>{question}{prediction}{maps}</div>"
