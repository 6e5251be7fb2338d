"""The bundled example: texts and questions written for it, and simulated readers."""

import tomllib
from collections.abc import Sequence
from importlib.resources import files

from gazelens.datasets.corpus import Corpus
from gazelens.datasets.simulate import simulate
from gazelens.study import Study

MODEL = "distilbert/distilbert-base-cased-distilled-squad"


def load(_languages: Sequence[str]) -> Study:
    content = tomllib.loads(files(__package__).joinpath("example.toml").read_text("utf-8"))
    texts = Study(
        "example",
        texts=[
            {"text": name, "string": entry["text"], "language": "en"}
            for name, entry in content.items()
        ],
        items=[
            {"item": f"{name}-{number}", "text": name, "question": question, "answer": answer}
            for name, entry in content.items()
            for number, (question, answer) in enumerate(entry["questions"], start=1)
        ],
        licence="MIT",
        citation="The texts and questions are model-written for gazelens; answers are "
        "model-labelled.",
    )
    return simulate(texts)


CORPUS = Corpus(load, "Twelve English texts with simulated gaze (needs no download)")
