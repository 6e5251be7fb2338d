"""The docs' examples run: blocks of `python`, and the `gazelens` lines in blocks of `sh`."""

import re
import shlex
import uuid
from pathlib import Path

import pytest
from exports import write_all
from fastapi.testclient import TestClient
from readings import reviews
from visits import Reader

from gazelens.cli import app
from gazelens.collect.app import make_app
from gazelens.compare.tables import TABLES as RESULT_TABLES
from gazelens.study.schema import TABLES as STUDY_TABLES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CORPUS = re.compile("webqamgaze|xquad|etsa|meco|zuco|reproduce [a-z]")


def examples():
    """For each page, the examples that need no corpus and those that do, as one test each."""
    for page in PAGES:
        steps = []
        for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
            lines = code.replace("\\\n", "").replace("scripts/gazelens", "gazelens").splitlines()
            commands = [line for line in lines if line.startswith("gazelens ")]
            steps += [("python", code)] if language == "python" else [("sh", c) for c in commands]
        for real in (False, True):
            example = [step for step in steps if bool(CORPUS.search(step[1])) == real]
            if example:
                yield pytest.param(example, real, id=page.name + ("-corpora" if real else ""))


def let_readers_come(collection, *_):
    """In place of serving until Ctrl+C."""
    for _ in range(2):
        reader = Reader(TestClient(make_app(collection, {})))
        for item in reader.arrive(str(uuid.uuid4())):
            reader.read(item).raise_for_status()


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(("steps", "real"), list(examples()))
def test_examples_run(steps, real, request, cache, tmp_path, monkeypatch):
    data = request.getfixturevalue("real_data") if real else ""
    monkeypatch.setenv("GAZELENS_CACHE", str(cache))
    monkeypatch.chdir(tmp_path)
    write_all(tmp_path)
    reviews(40).write_csv("reviews.csv")
    (sample,) = re.findall("```json\n(.*?)```", (ROOT / "docs/collecting.md").read_text(), re.S)
    Path("items.json").write_text(sample)
    (design,) = re.findall("```toml\n(.*?)```", (ROOT / "docs/collecting.md").read_text(), re.S)
    Path("design.toml").write_text(design)
    Path("consent.txt").write_text("Our form.")
    monkeypatch.setattr("gazelens.cli.collect._serve", let_readers_come)
    names = {}
    for language, code in steps:
        if language == "python":
            exec(code, names)
        else:
            words = [
                w.replace("$GAZELENS_DATA", str(data)) for w in shlex.split(code, comments=True)
            ]
            assert not app(words[1:], standalone_mode=False), code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in headings]


def test_every_table_and_study_column_is_described():
    audit, studies = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("audit.md", "studies.md")
    )
    assert [name for name in RESULT_TABLES if f"`{name}`" not in audit] == []
    for name, table in STUDY_TABLES.items():
        row = next(line for line in studies.splitlines() if line.startswith(f"| `{name}`"))
        assert [column for column in table.columns if f"`{column}`" not in row] == []
