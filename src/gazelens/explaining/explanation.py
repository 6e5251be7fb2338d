"""The explanation of one prediction."""

from dataclasses import dataclass, field
from html import escape

import polars as pl

from gazelens.study.heat import heat_map_html
from gazelens.study.scores import source_label


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """What `Explainer.explain` returns. In a notebook it shows as one heat map for each method.

    Attributes:
        context: The text that was explained.
        question: The question about it, or None.
        prediction: The predicted answer or class.
        logit: What was explained: the answer's start plus end logit, the class's logit, or the sum
            of the logits of a generated answer's tokens. For a long text, this is the highest
            among its windows.
        words: A row for each word, with `word` (its index), `start` and `end` (its characters),
            `string`, and a column of scores for each method. A word that the tokenizer drops has
            null scores.
        tokens: A row for each token, with `window`, `token`, `start`, `end` and a column for each
            method. `start` and `end` are null for the question's tokens and for special ones. A
            method that scores words gives each token its word's score.
        checks: Numbers by which to evaluate a method, such as the `completeness_error` of
            integrated gradients.
        answer: The answer or label that was explained, if that is not the prediction.
        thought: What the model thought before its answer, if it did.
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
            prediction += f"<p>Explained: <b><bdi>{escape(self.answer)}</bdi></b></p>"
        return f"<div>{question}{prediction}{maps}</div>"
