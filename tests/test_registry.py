"""A user's own methods, formats and corpora. Recipes are in `auditing/test_recipes.py`."""

import importlib
import os
import sys

import polars as pl
import pytest
from makers import save_tiny_model, word_study

import gazelens
from gazelens import GazelensError, registry

STUDY = {"t": ("a bb ccc", "a")}
METHOD = """
CALLS = []

def mine(probe):
    CALLS.append(1)
    return [{score}] * len(probe.words)
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_tiny_model(folder)
    return folder


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a module `plugged` with these entry points, as if before this process began."""

    def install(code, **groups):
        (tmp_path / "plugged.py").write_text(code)
        os.utime(tmp_path / "plugged.py", (0, 0))
        (tmp_path / "plugged-1.dist-info").mkdir(exist_ok=True)
        (tmp_path / "plugged-1.dist-info/METADATA").write_text("Name: plugged\nVersion: 1\n")
        entries = "".join(f"[gazelens.{group}]\n{lines}\n" for group, lines in groups.items())
        (tmp_path / "plugged-1.dist-info/entry_points.txt").write_text(entries)
        forget()

    def forget():
        sys.modules.pop("plugged", None)
        importlib.invalidate_caches()
        for kind in (registry.METHODS, registry.FORMATS, registry.CORPORA, registry.RECIPES):
            vars(kind).pop("_installed", None)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield install
    forget()


def scores_by(model, method):
    return gazelens.explain(word_study(STUDY, {}), model, methods=method)["score"].to_list()


def test_a_packages_method_is_cached_until_its_code_changes(install, model):
    install(METHOD.format(score=1), methods="mine = plugged:mine")
    assert scores_by(model, "mine") == scores_by(model, "mine") == [1, 1, 1]
    assert len(sys.modules["plugged"].CALLS) == 1
    install(METHOD.format(score=2), methods="mine = plugged:mine")
    assert scores_by(model, "mine") == [2, 2, 2]


def test_old_code_that_still_runs_is_not_cached_as_the_edited_code(install, model, tmp_path):
    install(METHOD.format(score=1), methods="mine = plugged:mine")
    scores_by(model, "mine")
    (tmp_path / "plugged.py").write_text(METHOD.format(score=2))
    assert scores_by(model, "mine") == [1, 1, 1]
    install(METHOD.format(score=2), methods="mine = plugged:mine")
    assert scores_by(model, "mine") == [2, 2, 2]


def test_a_registered_method_is_never_cached_and_can_be_registered_again(model):
    for score in (1, 2):
        gazelens.register(lambda probe, score=score: [score] * len(probe.words), "mine")
        assert scores_by(model, "Mine") == [score] * 3


def test_a_broken_entry_point_is_named_and_spoils_nothing_else(install, tmp_path):
    install("raise ImportError('no owls')", corpora="owls = plugged:x", formats="o = plugged:x")
    with pytest.raises(
        GazelensError, match="corpus 'owls' cannot be loaded from plugged:x: no owls"
    ):
        gazelens.load("owls")
    assert "no owls" in gazelens.list_datasets().row(-1)[1]
    words = pl.DataFrame({"reader": "a", "item": "t", "label": ["Owls", "hunt"], "total_time": 200})
    with pytest.warns(UserWarning, match="format 'o' cannot be loaded"):
        assert gazelens.import_recordings(words, language="en").measures.height == 2


def test_a_package_cannot_replace_one_of_ours(install):
    install("def example(): raise SystemExit", corpora="example = plugged:example")
    assert gazelens.load("example").simulated


def test_a_corpus_is_listed_last_and_gets_the_languages(run):
    asked = []

    def load(languages):
        asked.append(languages)
        texts = [{"text": code, "string": "Hu hu", "language": code} for code in ("en", "de")]
        items = [{"item": code, "text": code} for code in ("en", "de")]
        return gazelens.Study("Owls", texts=texts, items=items)

    gazelens.register(gazelens.Corpus(load, "What owls say"), "owls")
    assert gazelens.load("Owls", language="German").items["item"].to_list() == ["de"]
    assert asked == [["de"]]
    assert gazelens.list_datasets().row(-1) == ("owls", "What owls say")
    assert "What owls say" in run("data")[1]


def test_a_format_reads_its_files_in_a_folder_and_a_bad_one_costs_no_other(tmp_path):
    def read(path):
        times = list(map(int, path.read_text().split()))
        return pl.DataFrame({"item": "t", "label": ["Owls", "hunt"], "total_time": times})

    gazelens.register(gazelens.Format("Hoot", read, "HOOT"))
    (tmp_path / "in").mkdir()
    for name, content in {"ann": "200 310", "bo": "250 190", "cy": "x y"}.items():
        (tmp_path / f"in/{name}.hoot").write_text(content)
    with pytest.warns(UserWarning, match=r"cy\.hoot cannot be read as Hoot"):
        study = gazelens.import_recordings(tmp_path / "in", language="en")
    assert study.measures["total_time"].to_list() == [200, 310, 250, 190]
    assert study.readers.height == 2
    assert study.receipt.files["format"].to_list() == ["Hoot", "Hoot"]


@pytest.mark.parametrize(
    ("addition", "name", "message"),
    [
        (3, "three", "cannot be registered"),
        (lambda a, b, c: None, "three", "cannot be registered"),
        (lambda probe: None, "LRP", "has a built-in method named 'LRP'"),
        (gazelens.Corpus(print, ""), None, "Give the corpus a name"),
    ],
)
def test_what_cannot_be_registered_is_refused(addition, name, message):
    with pytest.raises(GazelensError, match=message):
        gazelens.register(addition, name)


def test_a_name_that_was_registered_as_another_kind_is_explained():
    gazelens.register(lambda fixations, n_words=10: None, "counts")
    for find in (registry.RECIPES.get, gazelens.load):
        with pytest.raises(
            GazelensError, match=r"'counts' is registered as a method.*two for a recipe"
        ):
            find("counts")


def test_an_imported_corpus_is_called_by_its_registered_name(run):
    words = pl.DataFrame({"reader": "a", "item": "t", "label": ["Owls", "hunt"], "total_time": 200})
    gazelens.register(lambda: gazelens.import_recordings(words, language="en"), "owls")
    assert run("data", "owls")[1].startswith("owls: 1 text")
    assert "\nLicence: MIT\n" in run("data", "example")[1]
