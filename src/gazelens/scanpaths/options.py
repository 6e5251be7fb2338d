"""Options for texts and for generating scanpaths. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from gazelens.files import PathLike
from gazelens.formats.examples import Columns
from gazelens.options import Device, Option, Overwrite, TextLanguage

if TYPE_CHECKING:
    from gazelens.scanpaths.generator import ScanpathGenerator

Generator = Annotated[
    "ScanpathGenerator | PathLike | None",
    Option(
        "A generator's folder or Hugging Face id, or eyettention. By default the bundled one.",
        "MODEL",
        python="A `ScanpathGenerator` will do too.",
    ),
]
Scanpaths = Annotated[int, Option("The number of scanpaths for each text.", "N")]
Truncate = Annotated[
    bool, Option("Cut texts that are too long for the encoder. Otherwise they are an error.")
]


@dataclass(frozen=True)
class TextColumns:
    panel: ClassVar[str] = "Columns"

    text_column: Annotated[
        str | None, Option("The column that holds the texts. By default text.", "NAME")
    ] = None
    pair_column: Annotated[
        str | None,
        Option("The column with a pair's second text. By default text_pair, if any.", "NAME"),
    ] = None

    @property
    def columns(self) -> Columns:
        return Columns(self.text_column, self.pair_column)


@dataclass(frozen=True)
class LabelledColumns(TextColumns):
    label_column: Annotated[
        str | None, Option("The column that holds the labels. By default label.", "NAME")
    ] = None

    @property
    def columns(self) -> Columns:
        return Columns(self.text_column, self.pair_column, self.label_column)


@dataclass(frozen=True)
class LabelledTexts(LabelledColumns):
    """How to read the texts that a classifier learns from."""

    panel: ClassVar[str] = "Texts"

    regression: Annotated[
        bool | None,
        Option(
            "Whether labels are a quantity. By default they are if they are numbers with decimals.",
            flag="--regression/--classes",
        ),
    ] = None
    truncate: Truncate = False
    language: TextLanguage = None


@dataclass(frozen=True)
class Predicting:
    truncate: Truncate = False
    seed: Annotated[int, Option("The seed for the scanpaths.", "N")] = 0
    device: Device = None
    overwrite: Overwrite = False
