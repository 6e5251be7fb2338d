"""Input past a limit is refused by name, before it is held in memory."""

import gzip
import json
import tracemalloc
import zipfile

import polars as pl
import pytest

from gazelens import GazelensError, files, limits

MEBIBYTE = 1 << 20


def test_what_unpacks_past_the_limit_is_refused_without_being_kept(tmp_path):
    content = b"1,2,3\n" * (5 * MEBIBYTE)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("sheet.xml", content)
    pl.select(x=pl.zeros(4 * MEBIBYTE)).write_parquet(tmp_path / "a.parquet")
    tracemalloc.start()
    for name in ("a.csv.gz", "a.xlsx", "a.parquet"):
        limits.check_file(tmp_path / name, 40 * MEBIBYTE)
        with pytest.raises(GazelensError, match=f"is unpacked, .*{name} is over the limit"):
            limits.check_file(tmp_path / name, 20 * MEBIBYTE)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * MEBIBYTE


@pytest.mark.parametrize("before", ["", "time,x,y\n" + "1,2,3\n" * 3000])
def test_an_endless_line_is_refused(take, monkeypatch, before):
    monkeypatch.setattr(files, "LONGEST_LINE", 1000)
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 1000)
    with pytest.raises(GazelensError, match=r"s\.csv has a line that is over the limit"):
        take({"s.csv": before + "0" * 5000})


@pytest.mark.parametrize("depth", [500, 100_000])
@pytest.mark.parametrize("role", ["recording", "texts", "boxes"])
@pytest.mark.parametrize("name", ["deep.json", "deep.jsonl"])
def test_deeply_nested_json_is_refused(take, name, role, depth):
    file = {name: '{"text": "Hi", "x": ' + "[" * depth + "]" * depth + "}"}
    with pytest.raises(GazelensError, match=r"deep\.json.*nested deeper than the limit"):
        take(file) if role == "recording" else take({}, **{role: file})


def test_deep_nesting_in_a_cell_or_in_toml_is_refused(take, tmp_path):
    deep = "[" * 100_000 + "]" * 100_000
    with pytest.raises(GazelensError, match="cannot read 'webgazer_data'"):
        take({"p.json": json.dumps([{"webgazer_data": deep}])})
    with pytest.raises(GazelensError, match="'answers' must contain answers"):
        take({}, texts=f"text,answers\nHi,{deep}\n")
    (tmp_path / "deep.toml").write_text(f"a = {deep}")
    with pytest.raises(GazelensError, match="nested deeper"):
        files.read_toml(tmp_path / "deep.toml")
