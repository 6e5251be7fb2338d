"""A trial's stimulus, correctness and conditions, from the variables that its file gives it."""

from gazelens.formats.header import column_name
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import RecordedTrial
from gazelens.formats.roles import STIMULUS, stimulus_name
from gazelens.formats.values import parse_bool, present_values
from gazelens.study.schema import CONDITION

_UNSET = ("n/a", "none")
"""What BIDS and Experiment Builder write for a variable without a value."""


def apply_variables(trials: list[RecordedTrial], options: RecordingOptions, also: str = "") -> None:
    """Fill in trials from their `variables`. `also` is a further usual name for the stimulus."""
    for trial, values in zip(trials, present_values([t.variables for t in trials]), strict=True):
        names = list(trial.variables)
        trial.variables = {k: value for k, value in values.items() if value.lower() not in _UNSET}
        _apply(trial, names, options, also)


def _apply(trial: RecordedTrial, names: list[str], options: RecordingOptions, also: str) -> None:
    receipt = options.receipt
    stimulus = _variable(trial, names, "stimulus", f"{STIMULUS} {also}", options)
    trial.stimulus = stimulus_name(stimulus)
    trial.correct = parse_bool(_variable(trial, names, "correct", "correct", options))
    for name in map(column_name, options.profile.conditions):
        if name in names:
            trial.conditions[CONDITION + name] = trial.variables.get(name)
            receipt.used.add(f"condition {name}")
            receipt.took[CONDITION + name] = name
    seen = dict.fromkeys([*receipt.ignored, *names])
    receipt.ignored = [name for name in seen if name not in receipt.took.values()]


def _variable(
    trial: RecordedTrial, names: list[str], role: str, usual_names: str, options: RecordingOptions
) -> str | None:
    """The value of the variable that the user named for a role, or else of a usual one."""
    user_name = column_name(options.profile.named_columns.get(role, ""))
    receipt = options.receipt
    if user_name in names:
        receipt.used.add(f"column {role}")
    elif user_name:
        receipt.lacked[role] = list(dict.fromkeys([*receipt.lacked.get(role, []), *names]))
    for name in [user_name] if user_name in names else usual_names.split():
        if name in trial.variables:
            receipt.took[role] = name
            return trial.variables[name]
    return None
