"""Which arms a comparison runs: those that were asked for and that its texts allow."""

from gazelens.analysis.metrics import Floats
from gazelens.datasets.texts import Texts
from gazelens.errors import GazelensError, count
from gazelens.experiments.arms import ALL_ARMS, ARMS, CONTROLS, controls_of, is_control
from gazelens.experiments.options import ComparisonDesign
from gazelens.files import listed
from gazelens.gaze.sequences import recorded_scanpaths
from gazelens.scanpaths.arms import GENERATED, INPUT, RATIONALES, RATIONALES_LEAK, TIME_USES
from gazelens.scanpaths.recorded_times import NEEDS, item_times

SCREENED_ARMS = (*CONTROLS, "joint", "frozen", "real")
"""Of those that read along scanpaths."""


class ArmChoice:
    """An arm that is named must be able to run. Of a group of arms, those run that can.

    Attributes:
        arms: With their controls, in the order of the table.
        times: The items' times, for each source in the study that was asked for.
    """

    def __init__(self, dataset: Texts, design: ComparisonDesign) -> None:
        self._dataset = dataset
        self.notes: list[str] = []
        self.times: dict[str, dict[str, Floats]] = {}
        along = [arm for arm in ARMS if arm in SCREENED_ARMS or not design.screen]
        if dataset.study is None or dataset.study.fixations.is_empty():
            along.remove("real")
        timed = {name: arm.times for name, arm in ALL_ARMS.items() if arm.times}
        groups = {use: [name for name in timed if timed[name].use == use] for use in TIME_USES}
        groups |= {"times": [*timed], "all": [*along, *timed]}

        named = [str(name).lower() for name in listed(design.arms)]
        chosen = [] if named else self._possible(along)
        for name in named:
            if name in groups:
                chosen += self._possible(groups[name])
            elif name == f"{INPUT}-{RATIONALES}":
                raise GazelensError(RATIONALES_LEAK)
            elif name not in groups["all"]:
                choices = [*along, *(arm for arm in timed if not is_control(arm)), *groups]
                raise GazelensError(
                    f"There is no arm '{name}' for this comparison. Choose from "
                    f"{', '.join(choices)}."
                )
            elif obstacle := self._obstacle(name):
                raise GazelensError(obstacle)
            else:
                chosen.append(name)
        with_gaze = [arm for arm in chosen if not is_control(arm)]
        if not with_gaze:
            raise GazelensError(
                "The comparison needs an arm that uses gaze, such as joint. You need not name the "
                "controls, because they are always added."
            )
        chosen += [control for arm in with_gaze for control in controls_of(arm).values()]
        self.arms = [arm for arm in ALL_ARMS if arm in chosen]
        self.notes = list(dict.fromkeys(self.notes + self._notes_on_times()))

    def _possible(self, arms: list[str]) -> list[str]:
        """Those with gaze. Only an arm that some of the texts would allow is worth a note."""
        possible = []
        for arm in (arm for arm in arms if not is_control(arm)):
            if not (obstacle := self._obstacle(arm)):
                possible.append(arm)
            elif obstacle not in NEEDS.values():
                self.notes.append(f"{obstacle} That arm is therefore left out.")
        return possible

    def _obstacle(self, arm: str) -> str | None:
        study, examples, times = self._dataset.study, self._dataset.examples, ALL_ARMS[arm].times
        if arm == "real" and study:
            what, known = "Real scanpaths", {path.item for path in recorded_scanpaths(study)}
        elif times and times.source != GENERATED:
            if times.source not in self.times:
                self.times[times.source] = item_times(study, times.source)
            if not (known := set(self.times[times.source])):
                return NEEDS[times.source]
            if times.use != INPUT:
                return None
            what = "Recorded times as an input"
        else:
            return None
        lacking = sum(example.item not in known for example in examples)
        if not lacking:
            return None
        return (
            f"{what} need a recording of every text, but it is missing for "
            f"{count(lacking, 'text')}."
        )

    def _notes_on_times(self) -> list[str]:
        notes = []
        for arm in self.arms:
            if not (times := ALL_ARMS[arm].times) or times.source == GENERATED:
                continue
            if lacking := len(self._dataset.examples) - len(self.times[times.source]):
                notes.append(
                    f"There are no {times.signal} for {count(lacking, 'text')}. From those texts, "
                    "the classifier learns only the label."
                )
            if times.use == INPUT:
                notes.append(
                    "The arm that takes recorded times as an input also gets them for the test "
                    "texts. The other arms with reading times need no recording of a new text."
                )
        return notes
