"""A flag that a message recommends works when it is added to the command that gave the message."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from flag_guard import SOURCE, flags_of
from makers import changed, save_tiny_model
from planted import as_frame, nearness, simulated_study, with_noise
from pointer import with_pointer_readers
from small_vocabulary import saved, small_model

import gazelens
from gazelens.cli.commands import COMMANDS
from gazelens.options import spell

# The values that a message leaves to the user.
CHOSEN = {"--model": "model", "--explanations": "scores.csv"}
AUDIT = "audit study --resamples 100 --out out"
SITUATIONS = {
    "no explanations": (f"{AUDIT} --limit 2", ["--model", "--explanations"]),
    "the example without its model": (
        "audit example --no-model --limit 1 --resamples 100 --out out",
        ["--model"],
    ),
    "saved explanations": (f"{AUDIT} --explanations scores.csv", []),
    "saved explanations of wrong predictions": (f"{AUDIT} --explanations wrong.csv", ["--min-f1"]),
    "a model that is always wrong": (
        f"{AUDIT} --model model --method attention_last --min-f1 1 --limit 2",
        ["--min-f1", "--target"],
    ),
    "a model": (
        f"{AUDIT} --model model --method attention_last --min-f1 0 --limit 2",
        ["--faithfulness"],
    ),
    "an unfit reader": ("rationales unfit --out out", ["--keep-unfit"]),
    "an unfit reader who is kept": ("rationales unfit --keep-unfit --out out", ["--drop-unfit"]),
    "two kinds of tracker": ("rationales mixed --out out", ["--tracker"]),
    "align with an unfit reader": ("align unfit --model model --out out", ["--keep-unfit"]),
    "align with slow surprisal": ("align study --model masked --out out", ["--surprisal"]),
    "an experiment without a screen": (
        "reproduce brandl-dataset --scale screen --dry-run",
        ["--scale"],
    ),
    "a dry run": ("compare reviews.csv --encoder model --dry-run --language en", ["--screen"]),
    "a dry run on a cluster": ("compare reviews.csv --encoder model --dry-run --ray local", []),
}


@pytest.fixture(scope="module")
def inputs(example, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    study = simulated_study(rng, 4, readers=2, words=(8, 12))
    texts = dict(study.texts["text", "string"].rows())
    answers = [texts[i["text"]][slice(*i["rationale"][0].values())] for i in study.items.to_dicts()]
    items = study.items.with_columns(question=pl.lit("What?"), answer=pl.Series(answers))
    changed(study, items=items).save(folder / "study")
    few = example.filter(item=example.items["item"][:4], reader=["sim01", "sim02", "sim03"])
    with_pointer_readers(few).save(folder / "mixed")
    is_first = pl.col("trial").is_in(example.trials.filter(reader="sim01")["trial"].implode())
    stuck = [pl.when(is_first).then(5.0).otherwise(axis).alias(axis) for axis in "xy"]
    changed(few, samples=few.samples.with_columns(stuck)).save(folder / "unfit")
    scores = as_frame({"mine": with_noise(rng, nearness(study), 0.3)})
    scores.write_csv(folder / "scores.csv")
    scores.with_columns(f1=0.0).write_csv(folder / "wrong.csv")
    reviews = {"text": [f"Review {n} is short." for n in range(40)], "label": ["a", "b"] * 20}
    pl.DataFrame(reviews).write_csv(folder / "reviews.csv")
    save_tiny_model(folder / "model")
    saved(folder / "masked", *small_model("bert", "ForMaskedLM"))
    return folder


@pytest.fixture
def tell(run, inputs, tmp_path):
    """Runs a command, and gives its exit code and all that it printed or wrote on a page."""
    for path in inputs.iterdir():
        (tmp_path / path.name).symlink_to(path)

    def tell(words):
        code, printed = run(*words)
        pages = [page.read_text("utf-8") for page in Path("out").glob("*.html")]
        markup = re.sub(r"(?s)<(style|script).*?</\1>|<[^>]+>", " ", " ".join(pages))
        return code, f"{printed} {html.unescape(markup)}"

    return tell


def recommended(text):
    """Each flag, with the value that follows it if it takes one."""
    valued = {"--min-f1", "--scale", "--target", "--tracker"}
    found = re.findall(r"(?<![\w-])(--[a-z][\w-]*)(?: (\w+))?", text)
    return {
        flag: [value] if flag in valued else [*filter(None, [CHOSEN.get(flag)])]
        for flag, value in found
    }


@pytest.mark.parametrize("situation", SITUATIONS)
def test_a_recommended_flag_works(tell, situation, monkeypatch):
    command, expected = SITUATIONS[situation]
    if situation != "saved explanations":  # The others' pages repeat what they print, and are slow.
        for result in (gazelens.AuditResult, gazelens.AlignResult):
            monkeypatch.setattr(result, "save", lambda *_, **__: None)
    if command.startswith("reproduce"):  # Its plan would download the corpus, for a checksum.
        monkeypatch.setattr("gazelens.experiments.data.named_digest", lambda *_: "")
    if situation == "align with slow surprisal":
        monkeypatch.setattr("gazelens.aligning.runner.QUICK_PSEUDO_SURPRISAL", 1)
    words = shlex.split(command)
    advice = recommended(tell(words)[1])
    if words[1] == "example":
        del advice["--explanations"]  # Those are of the other study.
    assert sorted(advice) == sorted(expected)
    for flag, value in advice.items():
        code, text = tell([*words, flag, *value])
        assert code == 0, text
        assert flag not in recommended(text), "the same advice comes again"


def test_the_check_of_gaze_names_the_command_that_drops_readers(tell):
    _, text = tell(["gaze", "unfit", "--pictures", "0"])
    ((command, flag),) = re.findall(r"`gazelens (\w+)` with (--[\w-]+)", text)
    assert (command, flag) == ("audit", "--drop-unfit")
    assert flag in flags_of(command)


def test_the_guard_sees_a_flag_that_the_running_command_lacks(named_flags, monkeypatch, run):
    def refuse(*_, **__):
        flags = spell("seed"), spell("min_f1"), spell("min_f1", job="audit"), spell("seed", False)
        raise gazelens.GazelensError(" ".join(flags))

    monkeypatch.setattr("gazelens.auditing.check.load", refuse)
    run("gaze", "example")
    with pytest.raises(gazelens.GazelensError):
        gazelens.check_gaze("example")
    lacking = [re.search(r"--[\w-]+", fault)[0] for fault in named_flags]
    assert lacking == ["--min-f1", "--no-seed"] * 2
    named_flags.clear()


def test_a_command_that_writes_a_flag_itself_has_it():
    for path in (SOURCE / "cli").glob("*.py"):
        commands = [
            name for name, entry in COMMANDS.items() if entry.place.startswith(f"{path.stem}.")
        ]
        written = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", path.read_text("utf-8")))
        assert not commands or written <= set().union(*map(flags_of, commands)), path.name
