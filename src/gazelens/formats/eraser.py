"""Rationales in ERASER's layout (DeYoung et al. 2020): annotations, and their documents."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import read_text
from gazelens.formats.squad import Rows
from gazelens.formats.tables import read_records
from gazelens.saving import writing
from gazelens.study.passages import Passage

DOCUMENTS = "docs.jsonl"


def read_eraser(path: Path, language: str, encoding: str) -> tuple[Rows, Rows]:
    """Rows for `texts` and `items`. An annotation on several documents gets them as one text."""
    records, unit = read_records(path, encoding)
    documents = _Documents(path.parent, encoding)
    texts, items = {}, []
    for number, record in records.items():
        place = f"{path}, {unit} {number}"
        try:
            text, item = _annotation(record, documents, place)
        except (KeyError, TypeError, AttributeError) as error:
            why = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise GazelensError(f"{place} is not in ERASER's layout: {why}.") from error
        texts[item["text"]] = {"text": item["text"], "string": text, "language": language}
        items.append(item)
    return list(texts.values()), items


def _annotation(record: Any, documents: "_Documents", place: str) -> tuple[str, dict[str, Any]]:
    evidences = [evidence for group in record["evidences"] for evidence in group]
    names = record.get("docids") or [e["docid"] for e in evidences] or [record["annotation_id"]]
    text, tokens = "", {}
    for name in dict.fromkeys(map(str, names)):
        text += "\n" * bool(text)
        own = documents.read(name, place).strip()
        tokens[name] = [
            (len(text) + m.start(), len(text) + m.end()) for m in re.finditer(r"[^ \n]+", own)
        ]
        text += own
    rationale = set()
    for evidence in evidences:
        spans, first, stop = (
            tokens[str(evidence["docid"])],
            evidence["start_token"],
            evidence["end_token"],
        )
        if not 0 <= first < stop <= len(spans):
            raise GazelensError(
                f"{place}: tokens {first} to {stop} are not within the document's {len(spans)}."
            )
        rationale.add((spans[first][0], spans[stop - 1][1]))
    label = record.get("classification")
    return text, {
        "item": str(record["annotation_id"]),
        "text": "+".join(tokens),
        "question": record.get("query") or None,
        "label": None if label in (None, "") else str(label),
        "rationale": [{"start": start, "end": end} for start, end in sorted(rationale)],
    }


class _Documents:
    """They are in `docs.jsonl`, or each in a file of the folder `docs`."""

    def __init__(self, folder: Path, encoding: str) -> None:
        self._folder, self._encoding = folder, encoding
        self._files = {path.name: path for path in (folder / "docs").glob("*")}
        listed = (
            read_records(folder / DOCUMENTS, encoding)[0] if (folder / DOCUMENTS).is_file() else {}
        )
        self._listed = {str(r.get("docid")): r for r in listed.values() if isinstance(r, dict)}

    def read(self, name: str, place: str) -> str:
        if name in self._listed:
            return str(self._listed[name]["document"])
        if name not in self._files:
            raise GazelensError(
                f"{place}: the document '{name}' is neither in {self._folder / 'docs'} nor in "
                f"{self._folder / DOCUMENTS}."
            )
        return read_text(self._files[name], self._encoding)


def write_eraser(
    path: Path,
    shown: Mapping[str, Passage],
    spans: Mapping[str, Sequence[tuple[int, int]]],
    origin: str,
) -> None:
    """Annotations at `path`, and `docs.jsonl` beside it. `spans` count words, as tokens."""
    documents, annotations = [], []
    for item, own in spans.items():
        passage, words = shown[item], shown[item].strings
        documents.append({"docid": item, "document": " ".join(words)})
        evidences = [
            {"docid": item, "text": " ".join(words[first:stop])}
            | {"start_token": first, "end_token": stop, "start_sentence": 0, "end_sentence": 1}
            for first, stop in own
        ]
        annotations.append(
            {"annotation_id": item, "docids": [item], "evidences": [evidences]}
            | {"query": passage.question or "", "query_type": origin}
            | {"classification": passage.label or passage.answer or ""}
        )
    for file, rows in ((path.with_name(DOCUMENTS), documents), (path, annotations)):
        with writing(file) as scratch:
            scratch.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
