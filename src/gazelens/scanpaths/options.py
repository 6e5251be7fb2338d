"""Options for texts and for generating scanpaths. They need no torch, so `--help` can list them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from gazelens.files import PathLike
from gazelens.formats.examples import Columns
from gazelens.options import Device, Flag, Overwrite, TextLanguage

if TYPE_CHECKING:
    from gazelens.scanpaths.generator import ScanpathGenerator

Generator = Annotated[
    "ScanpathGenerator | PathLike | None",
    Flag("MODEL"),
    "A generator's folder or Hugging Face id, or eyettention. By default the bundled one. In "
    "Python, a `ScanpathGenerator` will do too.",
]
Scanpaths = Annotated[int, Flag("N"), "The number of scanpaths for each text."]
Truncate = Annotated[
    bool, Flag(), "Cut texts that are too long for the encoder. Otherwise they are an error."
]


@dataclass(frozen=True)
class TextColumns:
    """Columns.

    Attributes:
        text_column: The column that holds the texts. By default text.
        pair_column: The column with a pair's second text. By default text_pair, if any.
    """

    text_column: Annotated[str | None, Flag("NAME")] = None
    pair_column: Annotated[str | None, Flag("NAME")] = None

    @property
    def columns(self) -> Columns:
        return Columns(self.text_column, self.pair_column)


@dataclass(frozen=True)
class LabelledColumns(TextColumns):
    """Columns.

    Attributes:
        label_column: The column that holds the labels. By default label.
    """

    label_column: Annotated[str | None, Flag("NAME")] = None

    @property
    def columns(self) -> Columns:
        return Columns(self.text_column, self.pair_column, self.label_column)


@dataclass(frozen=True)
class LabelledTexts(LabelledColumns):
    """Texts and labels.

    Attributes:
        regression: Whether labels are a quantity. By default they are if they are numbers with
            decimals.
        keep_minus_one: Whether -1 is a label. Otherwise it marks rows without one, as in Hugging
            Face's datasets, and those are left out. By default the other labels decide.
    """

    regression: Annotated[bool | None, Flag(name="--regression/--classes")] = None
    keep_minus_one: Annotated[bool | None, Flag(name="--keep-minus-one/--drop-minus-one")] = None
    truncate: Truncate = False
    language: TextLanguage = None


@dataclass(frozen=True)
class Predicting:
    """Predicting.

    Attributes:
        seed: The seed for the scanpaths.
    """

    truncate: Truncate = False
    seed: Annotated[int, Flag("N")] = 0
    device: Device = None
    overwrite: Overwrite = False
