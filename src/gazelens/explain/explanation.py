"""The explanation of one prediction."""

from dataclasses import dataclass, field
from html import escape

import polars as pl

from gazelens.study.heat import heat_map_html
from gazelens.study.scores import source_label


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """What `Explainer.explain` returns. In a notebook it shows as one heat map for each method."""

    context: str
    question: str | None
    prediction: str
    """The predicted answer or class."""
    logit: float
    """What was explained: the answer's start plus end logit, the class's logit, or the sum of the
    logits of a written answer's tokens. For a long text, this is the highest among its windows.
    """
    words: pl.DataFrame
    """`word`, `start`, `end`, `string` and a column for each method.

    A word that the tokenizer drops has null scores.
    """
    tokens: pl.DataFrame
    """`window`, `token`, `start`, `end` and a column for each method, for every token.

    `start` and `end` are null for the question's tokens and for special ones. A method that scores
    words gives each token its word's score.
    """
    checks: dict[str, float] = field(default_factory=dict)
    """Numbers by which to judge a method, such as integrated gradients' `completeness_error`."""
    answer: str | None = None
    """The answer or label that was explained, if that is not the prediction."""

    @property
    def methods(self) -> list[str]:
        """The names of the methods that ran."""
        return self.words.columns[4:]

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
