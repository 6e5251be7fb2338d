"""What an experiment did, in sentences for its methods paragraph, from its stored runs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gazelens.analysis.tables import Row
from gazelens.experiments.arms import LEFT_TO_RIGHT
from gazelens.experiments.data import bundled_generator_name
from gazelens.naming import without_path
from gazelens.report.methods.paragraph import cite
from gazelens.report.methods.shared import BRANDL
from gazelens.report.wording import language_name, listing
from gazelens.scanpaths.arms import GENERATED, GENERATOR_ARMS
from gazelens.training.options import FROZEN_MIN_STEPS

DENG = cite("deng2023pretrained")
_DATA = {
    "etsa": f"the sentiment corpus ETSA {cite('mishra2016predicting')}",
    "glue": f"GLUE's tasks {cite('wang2018glue')}, with the development sets as test sets",
}


def on_runs(records: Sequence[Row]) -> list[str]:
    """`records` are those of an experiment's finished runs, and of all that these needed."""

    def of(*kinds: str) -> list[Row]:
        return [record for record in records if record["kind"] in kinds]

    sentences = []
    if corpus_runs := of("description", "audit"):
        languages = [language_name(code) for code in _values(corpus_runs, "language")]
        sentences.append(
            f"We followed earlier work {BRANDL} on WebQAmGaze {cite('ribeiro2023webqamgaze')}, in "
            f"{listing(languages)}."
        )
    if runs := of("answering"):
        sentences.append(
            f"We fine-tuned {_encoders(runs)} to answer questions on XQuAD "
            f"{cite('artetxe2019cross')}, without the texts that were read, {_schedule(runs)}. We "
            "explained its answers by first-layer and last-layer attention, attention rollout "
            f"{cite('abnar2020quantifying')}, Gradient×Input and layer-wise relevance propagation "
            f"{cite('ali2022xai')}."
        )
    if runs := of("audit"):
        cohorts = {run["config"]["cohort"] or "all" for run in runs}
        sentences.append(
            "A word's gaze was its share of a trial's total time, as a mean over the readers who "
            f"did not skip it (the recipe “published”; readers: {listing(sorted(cohorts))}). The "
            "95% intervals come from a jackknife over paragraphs and people, and those of ranks "
            f"from {_listed(runs, 'resamples')} draws."
        )
    if runs := of("classifier", "screened"):
        sentences += _on_classifiers(runs)
    if runs := of("generator"):
        design = "has no encoder, works from word features such as length and frequency"
        if runs[0]["config"]["encoder"]:
            design = f"follows Eyettention {cite('deng2023eyettention')}"
        sentences.append(
            f"The generator of scanpaths {design}, and was trained on the UCL corpus "
            f"{cite('frank2013reading')} for at most {_listed(runs, 'epochs')} epochs."
        )
    return sentences


def on_sample(records: Sequence[Row]) -> list[str]:
    """How many texts the classifiers had. Empty if there are none."""
    results = [record["result"] for record in records]
    sizes = [
        f"{verb} {_span(known)} texts"
        for name, verb in (("training_texts", "trained on"), ("test_texts", "tested on"))
        if (known := [result[name] for result in results if result.get(name)])
    ]
    return [f"Each run was {listing(sizes)}."] if sizes else []


def on_arms(configs: Sequence[Row]) -> Iterator[str]:
    """From the arguments of `train_classifier`."""
    along = [config for config in configs if config["scanpaths"] != "none"]
    if along:
        several = [config["n"] for config in along if config["scanpaths"] != LEFT_TO_RIGHT]
        numbers = [str(n) for n in sorted(set(several))] or ["1"]
        yield (
            f"In the arms with scanpaths, a gated recurrent unit (GRU) reads the encoder's states "
            f"in the order of the fixations {DENG}, with {listing(numbers, 'or')} scanpaths "
            "for each text."
        )
    if any(config.get("times_as") == "attention" for config in configs):
        yield (
            "In the arms with attention, the classifier's attention is drawn toward each word's "
            f"share of the reading times or marks {cite('barrett2018sequence')}."
        )
    generated = [
        c for c in configs if c["scanpaths"] in GENERATOR_ARMS or c.get("times") == GENERATED
    ]
    if generators := sorted(
        {config["generator"] for config in generated if config.get("generator")}
    ):
        names = [
            "gazelens's bundled generator"
            if name == bundled_generator_name()
            else f"the generator {without_path(name)}"
            for name in generators
        ]
        yield f"Synthetic gaze came from {listing(names)}."


def _on_classifiers(runs: list[Row]) -> Iterator[str]:
    splits = [run["config"]["split"] for run in runs]
    data = [_DATA[name] for name in sorted({split["data"] for split in splits}) if name in _DATA]
    on_data = f" on {listing(data)}" if data else ""
    encoders = _encoders(runs)
    if runs[0]["kind"] == "screened":
        yield f"We froze {encoders} and trained small classifiers{on_data}, {_schedule(runs)}."
        if any(run["config"]["scanpaths"] in GENERATOR_ARMS for run in runs):
            yield "To save time, generated scanpaths were cut off at 1.5 fixations a word plus ten."
    else:
        yield f"We fine-tuned {encoders}{on_data}, {_schedule(runs)}."
    yield from on_sample(runs)
    yield from on_arms([run["config"] for run in runs])
    if folds := splits[0].get("folds"):
        yield (
            f"Scores are means over {folds} folds. The 95% intervals and paired t-tests are "
            f"corrected for the overlap of folds {cite('nadeau2003inference')}, and not for the "
            "number of comparisons."
        )
    elif seeds := sorted({split["data_seed"] for split in splits if "data_seed" in split}):
        yield f"The training texts were drawn with {_seeds(seeds)}."


def _values(runs: Iterable[Row], name: str) -> list[Any]:
    return sorted({run["config"][name] for run in runs})


def _listed(runs: Iterable[Row], name: str) -> str:
    return listing([f"{value:,g}" for value in _values(runs, name)], "or")


def _encoders(runs: Iterable[Row]) -> str:
    return listing([without_path(encoder) for encoder in _values(runs, "encoder")])


def _schedule(runs: list[Row]) -> str:
    length = f"at most {_listed(runs, 'epochs')} epochs"
    if runs[0]["kind"] == "screened":
        length = f"{_listed(runs, 'epochs')} epochs, but at least {FROZEN_MIN_STEPS} steps,"
    return (
        f"for {length} at a learning rate of {_listed(runs, 'learning_rate')}, with "
        f"{_seeds(_values(runs, 'seed'))}"
    )


def _seeds(seeds: list[int]) -> str:
    if len(seeds) > 3 and seeds[-1] - seeds[0] < len(seeds):
        return f"the seeds {seeds[0]} to {seeds[-1]}"
    return f"the seed{'s' * (len(seeds) > 1)} {listing([str(seed) for seed in seeds])}"


def _span(sizes: list[int]) -> str:
    return " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
