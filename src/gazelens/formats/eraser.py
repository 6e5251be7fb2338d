"""Rationales in ERASER's layout (DeYoung et al. 2020): annotations, and their documents."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError, count
from gazelens.files import read_text
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.squad import Rows, layout_error
from gazelens.formats.tables import read_records
from gazelens.saving import write_text
from gazelens.study.passages import Passage
from gazelens.study.words import locate_answer

DOCUMENTS = "docs.jsonl"


def read_eraser(
    path: Path, language: str, encoding: str, receipt: FileReceipt
) -> tuple[Rows, Rows]:
    """Rows for `texts` and `items`. An annotation on two documents gets them as a pair."""
    records, unit = read_records(path, encoding)
    documents = _Documents(path.parent, encoding)
    texts, items = {}, []
    for number, record in records.items():
        place = f"{path}, {unit} {number}"
        try:
            text, item = _annotation(record, documents, place, receipt)
        except (KeyError, TypeError, AttributeError) as error:
            raise layout_error(f"{place} is not in ERASER's layout", error) from error
        texts[item["text"]] = {"text": item["text"], "string": text, "language": language}
        items.append(item)
    return list(texts.values()), items


def _annotation(
    record: Any, documents: "_Documents", place: str, receipt: FileReceipt
) -> tuple[str, dict[str, Any]]:
    evidences = [evidence for group in record["evidences"] for evidence in group]
    cited = [str(evidence["docid"]) for evidence in evidences]
    names = record.get("docids") or documents.of_annotation(str(record["annotation_id"]), cited)
    text = ""
    parts = {}  # For each document, its offset in the text and its content.
    for name in dict.fromkeys(map(str, names)):
        if text:
            text += "\n"
        parts[name] = len(text), documents.read(name, place).strip()
        text += parts[name][1]
    rationale = set()
    for name, evidence in zip(cited, evidences, strict=True):
        offset, document = parts[name]
        if span := _span(evidence, document, place):
            rationale.add((offset + span[0], offset + span[1]))
        else:
            receipt.drop(
                1, "evidence spans that have no position, and whose text is not in the document"
            )
    label = record.get("classification")
    item: dict[str, Any] = {
        "item": str(record["annotation_id"]),
        "text": "+".join(parts),
        "question": record.get("query") or None,
        "label": None if label in (None, "") else str(label),
        "rationale": [{"start": start, "end": end} for start, end in sorted(rationale)],
    }
    starts = [start for start, document in parts.values() if document]
    if len(starts) == 2:
        item["pair_start"] = starts[1]
    return text, item


def _span(evidence: dict[str, Any], document: str, place: str) -> tuple[int, int] | None:
    """An evidence's characters, by its tokens or, if those are -1, by its sentences or its text."""
    for unit, pattern in (("token", r"[^ \n]+"), ("sentence", r"[^\s][^\n]*")):
        first, stop = (evidence.get(f"{side}_{unit}") for side in ("start", "end"))
        if first is None or stop is None or -1 in (first, stop):
            continue
        spans = [match.span() for match in re.finditer(pattern, document)]
        if not 0 <= first < stop <= len(spans):
            raise GazelensError(
                f"{place}: the evidence runs from {unit} {first} to {unit} {stop}, which is not a "
                f"span within the document. The document has {count(len(spans), unit)}."
            )
        return spans[first][0], spans[stop - 1][1]
    quoted = evidence.get("text")
    return locate_answer(document, quoted) if isinstance(quoted, str) else None


class _Documents:
    """The annotations' documents: in `docs.jsonl`, or each in a file of the folder `docs`."""

    def __init__(self, folder: Path, encoding: str) -> None:
        self._folder = folder
        self._encoding = encoding
        self._files = {path.name: path for path in (folder / "docs").glob("*")}
        self._listed: dict[str, dict[str, Any]] = {}
        if (folder / DOCUMENTS).is_file():
            records, _ = read_records(folder / DOCUMENTS, encoding)
            for record in records.values():
                if isinstance(record, dict):
                    self._listed[str(record.get("docid"))] = record

    def of_annotation(self, name: str, cited: list[str]) -> list[str]:
        """The documents of an annotation that lists none: those named after it, or cited by it."""
        possible = [name, f"{name}_premise", f"{name}_hypothesis"]
        existing = [docid for docid in possible if docid in self._listed or docid in self._files]
        if existing and set(cited) <= set(existing):
            return [*existing, *cited]
        return cited or [name]

    def read(self, name: str, place: str) -> str:
        if name in self._listed:
            return str(self._listed[name]["document"])
        if name not in self._files:
            raise GazelensError(
                f"{place}: the document '{name}' is neither in the folder {self._folder / 'docs'} "
                f"nor in {self._folder / DOCUMENTS}. Add it to one of them."
            )
        return read_text(self._files[name], self._encoding)


def write_eraser(
    path: Path,
    passages: Mapping[str, Passage],
    spans: Mapping[str, Sequence[tuple[int, int]]],
    origin: str,
) -> None:
    """Write annotations to `path`, and `docs.jsonl` beside it. The `spans` count words."""
    documents, annotations = [], []
    for item, item_spans in spans.items():
        passage = passages[item]
        words = passage.strings
        documents.append({"docid": item, "document": " ".join(words)})
        evidences = [
            {
                "docid": item,
                "text": " ".join(words[first:stop]),
                "start_token": first,
                "end_token": stop,
                "start_sentence": 0,
                "end_sentence": 1,
            }
            for first, stop in item_spans
        ]
        annotations.append(
            {
                "annotation_id": item,
                "docids": [item],
                "evidences": [evidences],
                "query": passage.question or "",
                "query_type": origin,
                "classification": passage.label or passage.answer or "",
            }
        )
    for file, rows in ((path.with_name(DOCUMENTS), documents), (path, annotations)):
        write_text(file, "".join(json.dumps(row) + "\n" for row in rows))
