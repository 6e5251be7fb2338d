"""The options of `align`. They need no torch."""

from dataclasses import dataclass, replace
from typing import Annotated

from gazelens.errors import GazelensError
from gazelens.files import listed
from gazelens.formats.header import column_name
from gazelens.gaze.filters import TrialFilters
from gazelens.options import Device, Flag, Languages, Names, Overwrite, Seed, spell
from gazelens.study import Study
from gazelens.study.schema import NORMAL_READING
from gazelens.study.selection import ReaderFilters

MEASURES = ("total_time", "gaze_duration", "first_fixation", "go_past")
BASELINES = ("strict", "usual")


@dataclass(frozen=True)
class ReadingOptions(ReaderFilters):
    """Readers and trials.

    Attributes:
        task: Use only the trials in which readers had this task. The default is normal_reading if
            the study has it, and otherwise all tasks.
        drop_unfit: Leave out, or keep, the readers whose recordings are so poor that the check of
            gaze quality advises dropping them.
        measure: The reading measure to test: total_time, gaze_duration, first_fixation or go_past.
            By default all that the study has are tested. The report's answer and plots use the
            first one.
        count_skips: When a word's reading time is averaged over readers, count a reader who skipped
            the word as 0, instead of leaving that reader out.
    """

    language: Languages = None
    task: Annotated[Names, Flag("NAME", repeats=True)] = None
    drop_unfit: Annotated[bool, Flag(name="--drop-unfit/--keep-unfit")] = True
    measure: Annotated[Names, Flag("NAME", repeats=True)] = None
    count_skips: Annotated[bool, Flag(name="--count-skips/--no-count-skips")] = True

    def __post_init__(self) -> None:
        measures = list(dict.fromkeys(map(column_name, listed(self.measure))))
        if unknown := [name for name in measures if name not in MEASURES]:
            raise GazelensError(
                f"There is no measure '{unknown[0]}'. Choose from {', '.join(MEASURES)}."
            )
        object.__setattr__(self, "measure", measures)

    def filters(self, study: Study) -> TrialFilters:
        readers = {name: getattr(self, name) for name in ReaderFilters.__dataclass_fields__}
        filters = TrialFilters(**readers, task=self.task, drop_unfit=self.drop_unfit)
        return replace(filters, task=filters.tasks_in(study, NORMAL_READING))


@dataclass(frozen=True)
class AlignOptions:
    """Models and analysis.

    Attributes:
        surprisal: Test the model's surprisal as well as its attention. This is the default, unless
            it would take minutes on a CPU for a masked model such as BERT, which needs a forward
            pass for each token.
        baseline: The model of reading time that surprisal has to improve on: strict or usual. The
            usual one is the linear model of most papers, against which even an untrained model
            shows a gain. The strict one predicts log time, and also knows each word's number of
            tokens.
        visible_only: Average the attention that a token receives over only the tokens that can
            attend to it. Otherwise a decoder's early tokens score higher, because more tokens
            follow them.
        dtype: The precision in which the model runs: float32, or bfloat16 to halve its memory. The
            default is float32. In Python, a model that you have already loaded keeps its own
            precision by default.
    """

    surprisal: bool | None = None
    baseline: Annotated[str, Flag("NAME")] = "strict"
    visible_only: bool = False
    device: Device = None
    dtype: Annotated[str | None, Flag("NAME")] = None
    seed: Seed = 0
    overwrite: Overwrite = False

    def __post_init__(self) -> None:
        if self.baseline not in BASELINES:
            raise GazelensError(f"There is no baseline '{self.baseline}'. Choose strict or usual.")
        if self.seed < 0:
            raise GazelensError(f"{spell('seed')} must be 0 or more, not {self.seed}.")
