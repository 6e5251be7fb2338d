"""The sentences on data, exclusions, gaze and software that several kinds of report share."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.naming import without_path
from gazelens.report.methods.paragraph import cite, works_named_in
from gazelens.report.stored import ResultTables
from gazelens.report.wording import filters_used, listing
from gazelens.study.trackers import POINTERS

BRANDL = cite("brandl2024evaluating")
_LIBRARIES = {"gazelens": "gazelens", "torch": "PyTorch", "transformers": "Transformers"}
_LEFT_OUT = re.compile(r"gazelens left out (.+?)\.")
"""How a corpus's notes say what its loader left out."""
# Any other reason is in a study's own words, which may name a reader.
_OUR_REASONS = re.compile(
    r"no (item|gaze recorded|word boxes|dwell on any word|fixation on any word)|"
    r"no sample near any word|"
    r"cut off at the end of its file|(task|cohort|tracker) other than .*|unfit by the gaze check|"
    r"item outside the sample|(no )?glasses, or unknown|answer wrong or not marked|"
    r"reread or disturbed|tracker accuracy of [\d.]+% or less, or unknown"
)


def on_study(study: Mapping[str, Any], sizes: list[str], tracker: str = "") -> list[str]:
    """`study` is as `about_study` gives it."""
    name = without_path(study["name"].removesuffix(f" ({tracker})"))
    works = works_named_in(study["citation"])
    first = f"We used the data set {name}" + (f" {cite(*works)}" if works else "")
    sentences = [first + (f", with {listing(sizes)}." if sizes else ".")]
    if study["citation"] and not works:
        sentences.append(f"Its source is given as “{study['citation'].strip().rstrip('.')}”.")
    if study["simulated"]:
        sentences.append("The gaze is simulated, and says nothing about real readers.")
    return sentences


def on_tracker(tracker: str) -> str:
    if tracker not in POINTERS:
        return ""
    return (
        f"With the {tracker.replace('+', ' or the ')}, readers moved a clear window over a blurred "
        f"text {cite('wilcox2024mouse')}, and its dwells on words stand in for gaze."
    )


def on_selection(results: ResultTables) -> list[str]:
    """The kind of tracker, the filters, and what each step left out."""
    sentences = [on_tracker(results.tracker)]
    if results.tracker and not results.is_pointer:
        sentences.append(f"The kind of tracker was “{results.tracker}”.")
    steps = results.rows("exclusions")
    has_trials = any(step["trials"] or step["trials_removed"] for step in steps)
    settings = results.settings
    if steps and not has_trials:  # A study without gaze has no unfit readers to leave out.
        settings = settings | {"drop_unfit": False}
    if (filters := filters_used(settings)) != "none":
        sentences.append(f"These filters applied: {filters}.")
    if not has_trials:
        return sentences
    is_public = bool(works_named_in(results.study["citation"]))
    on_loading = _LEFT_OUT.findall(" ".join(results.notes)) if is_public else []
    if on_loading:
        sentences.append(f"When the data set was loaded, we left out {listing(on_loading)}.")
    removed: Counter[str] = Counter()
    for step in steps:
        is_safe = is_public or _OUR_REASONS.fullmatch(step["step"])
        removed[step["step"] if is_safe else "another reason, which the study records"] += step[
            "trials_removed"
        ]
    if not removed.total():
        return [*sentences, f"No {'further ' * bool(on_loading)}trial was excluded."]
    reasons = "; ".join(f"{reason}: {trials:,}" for reason, trials in removed.items() if trials)
    readers = sum(step["readers_removed"] for step in steps)
    trials = count(removed.total() + steps[-1]["trials"], "trial")
    sessions = count(readers + steps[-1]["readers"], "recording session")
    whole = f", and with them {readers:,} of {sessions}" * bool(readers)
    return [*sentences, f"We excluded {removed.total():,} of {trials} ({reasons}){whole}."]


def on_recipe(recipe: str, settings: Row) -> str:
    """How one trial's gaze became word scores."""
    measure = (settings.get("measure") or "total_time").replace("_", " ")
    if recipe == "robust":
        return (
            "Gaze was recalibrated for each reader and spread over nearby words according to the "
            "tracker's error. Where readers searched for an answer, gaze late in a trial got more "
            "weight (the recipe “robust”)."
        )
    if recipe in ("reading_time", "published"):
        source = f" {BRANDL}" * (recipe == "published")
        return (
            f"A word's gaze was its share of a trial's {measure}, by the recipe “{recipe}”{source}."
        )
    return f"Gaze was scored by the recipe “{recipe}”."


def model_name(name: str, settings: Row) -> str:
    """With the model behind the name, where the run recorded that."""
    model = settings.get("models", {}).get(name)
    if model is None or name.endswith(model):
        return model or without_path(name)
    return f"{without_path(name)} ({model})"


def on_software(*versions: Mapping[str, str], with_models: bool) -> str:
    """Runs that were made at different times may have different versions."""
    used = []
    for package, name in _LIBRARIES.items():
        numbers = sorted({known[package] for known in versions if package in known})
        if numbers and (with_models or package == "gazelens"):
            used.append(f"{name} {'/'.join(numbers)}")
    return f"The analysis used {listing(used)}." if used else ""
