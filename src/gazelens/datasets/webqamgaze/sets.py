"""WebQAmGaze's sets: the ten texts and questions that one sitting shows."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gazelens.datasets import xquad
from gazelens.errors import GazelensError
from gazelens.files import read_json, read_text
from gazelens.formats.squad import Rows
from gazelens.study.boxes import WordBox, in_reading_order, place_boxes


@dataclass(frozen=True)
class Stimulus:
    """What a trial showed."""

    item: str
    layout: str | None


class Sets:
    """Reads each set when a recording first asks for it, and gathers the rows of all."""

    def __init__(self, root: Path) -> None:
        self.texts: dict[str, dict[str, Any]] = {}
        self.items: Rows = []
        self.boxes: Rows = []
        self._root = root
        self._pages: dict[str, dict[str, Stimulus]] = {}
        self._questions: dict[str, dict[str, tuple[dict[str, Any], dict[str, Any]]]] = {}

    def pages(self, name: str, language: str) -> dict[str, Stimulus]:
        """The pages of a set such as `mturk_EN_v01`, by the name of their text."""
        if name not in self._pages:
            self._pages[name] = self._read(name, language)
        return self._pages[name]

    def _read(self, name: str, language: str) -> dict[str, Stimulus]:
        path = self._root / "experiment_data" / "set_texts" / f"text_settings_{name}.csv"
        rows = _read_csv(path, "trial_name", "stimulus", "correct_answer")
        stimuli = {row["trial_name"]: row["stimulus"] for row in rows}
        boxes = self._word_boxes(name)
        pages = {}
        for row in rows:
            question = row["trial_name"].removeprefix("q_after_")
            page, is_question, _ = question.rpartition("_qa_")
            if not is_question or page not in stimuli:
                continue
            text = {"text": f"{language}/{page}", "language": language, "paragraph": page}
            item = {"item": f"{name.removeprefix('mturk_')}/{question}", "text": text["text"]}
            if known := self._xquad(language).get(question):
                text["string"] = known[0]["string"]
                details = {key: known[1][key] for key in ("answer", "rationale", "source_id")}
            else:
                # The longer texts for normal reading are MECO's, with a yes-or-no question.
                text["string"] = stimuli[page]
                is_yes_no = row["correct_answer"] in ("True", "False")
                details = {"label" if is_yes_no else "answer": row["correct_answer"]}
            string = self.texts.setdefault(text["text"], text)["string"]
            self.items.append(item | details | {"question": row["stimulus"].strip()})

            layout = f"{name.removeprefix('mturk_')}/{page}" if page in boxes else None
            # OCR took some pages for several columns, and listed their words column by column.
            placed = place_boxes(in_reading_order(boxes.get(page, [])), string)
            self.boxes += [box._asdict() | {"layout": layout} for box in placed]
            pages[page] = Stimulus(item["item"], layout)
        return pages

    def _word_boxes(self, name: str) -> dict[str, list[WordBox]]:
        path = self._root / "target_dataframes" / f"target_dataframe_{name}.csv"
        sides = ("x", "y", "width", "height")
        boxes: dict[str, list[WordBox]] = {}
        for line, row in enumerate(_read_csv(path, "text_name", "target_name", *sides), start=2):
            page = row["text_name"]
            try:
                if float(row.get("is_word") or 0):
                    label = row["target_name"].removeprefix(f"{page}_").rpartition("_")[0]
                    x, y, width, height = (float(row[side]) for side in sides)
                    boxes.setdefault(page, []).append(WordBox(label.strip(), x, y, width, height))
            except ValueError as error:
                raise GazelensError(f"{path}, row {line}: {error}.") from error
        return boxes

    def _xquad(self, language: str) -> dict[str, tuple[dict[str, Any], dict[str, Any]]]:
        """XQuAD's text and item for each of WebQAmGaze's question names."""
        if language not in self._questions:
            ids = read_json(
                self._root / "map_to_xquad_ids" / f"{language}_WebQAMGaze_to_Xquad.json"
            )
            texts, items = xquad.read(language)
            text_of = {text["text"]: text for text in texts}
            known = {item["source_id"]: (text_of[item["text"]], item) for item in items}
            self._questions[language] = {
                name: known[source_id] for name, source_id in ids.items() if source_id in known
            }
        return self._questions[language]


def _read_csv(path: Path, *columns: str) -> list[dict[str, str]]:
    reader = csv.DictReader(io.StringIO(read_text(path)), restval="")
    for column in columns:
        if column not in (reader.fieldnames or ()):
            raise GazelensError(f"{path} lacks the column '{column}'.")
    return list(reader)
