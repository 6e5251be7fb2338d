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
    "The generator, which is the model of reading that makes the scanpaths and reading times. "
    "Pass a folder, a Hugging Face id, or eyettention for the bundled Eyettention model. The "
    "default is a bundled generator that needs no download. In Python, you can also pass a "
    "`ScanpathGenerator`.",
]
Scanpaths = Annotated[
    int, Flag("N"), "The number of scanpaths (sequences of fixated words) for each text."
]
Truncate = Annotated[
    bool,
    Flag(),
    "Cut off texts that are too long for the encoder. Otherwise, such a text causes an error.",
]


@dataclass(frozen=True)
class TextColumns:
    """Columns of your table.

    Attributes:
        text_column: The column that contains the texts. By default it is the column "text".
        pair_column: The column that contains the second text of each pair. By default it is the
            column "text_pair", if the table has one.
    """

    text_column: Annotated[str | None, Flag("NAME")] = None
    pair_column: Annotated[str | None, Flag("NAME")] = None

    @property
    def columns(self) -> Columns:
        return Columns(self.text_column, self.pair_column)


@dataclass(frozen=True)
class LabelledColumns(TextColumns):
    """Columns of your table.

    Attributes:
        label_column: The column that contains the labels. By default it is the column "label".
    """

    label_column: Annotated[str | None, Flag("NAME")] = None

    @property
    def columns(self) -> Columns:
        return Columns(self.text_column, self.pair_column, self.label_column)


@dataclass(frozen=True)
class PredictionColumns(LabelledColumns):
    """Columns of your table.

    Attributes:
        text_column: The column that contains the texts. By default it is the column that was used
            in training, or else the column "text".
        pair_column: The column that contains the second text of each pair. By default it is the
            column that was used in training, or else the column "text_pair".
        label_column: The column that contains the labels, if there are any. By default it is the
            column that was used in training, or else the column "label".
    """


@dataclass(frozen=True)
class LabelledTexts(LabelledColumns):
    """Texts and labels.

    Attributes:
        regression: Whether the labels are numbers to predict (a regression) or classes. By default
            the task is a regression if the labels are numbers with decimals.
        keep_minus_one: Whether -1 is a real label. If it is not, it marks unlabelled rows, as in
            Hugging Face's datasets, and those rows are left out. By default gazelens decides from
            the other labels.
    """

    regression: Annotated[bool | None, Flag(name="--regression/--classes")] = None
    keep_minus_one: Annotated[bool | None, Flag(name="--keep-minus-one/--drop-minus-one")] = None
    truncate: Truncate = False
    language: TextLanguage = None


@dataclass(frozen=True)
class Predicting:
    """Prediction.

    Attributes:
        seed: The random seed for the scanpaths that the classifier reads along.
    """

    truncate: Truncate = False
    seed: Annotated[int, Flag("N")] = 0
    device: Device = None
    overwrite: Overwrite = False
