"""WebQAmGaze's sets: the ten texts and questions that one recording session shows."""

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


class StimulusSets:
    """Reads each set when a recording first asks for it, and gathers the rows of all."""

    def __init__(self, root: Path) -> None:
        self.texts: dict[str, dict[str, Any]] = {}
        self.items: Rows = []
        self.boxes: Rows = []
        self._root = root
        self._stimuli: dict[str, dict[str, Stimulus]] = {}
        self._questions: dict[str, dict[str, Any]] = {}

    def stimuli(self, name: str, language: str) -> dict[str, Stimulus]:
        """The stimuli of a set such as `mturk_EN_v01`, by the name of their text."""
        if name not in self._stimuli:
            self._stimuli[name] = self._read(name, language)
        return self._stimuli[name]

    def _read(self, name: str, language: str) -> dict[str, Stimulus]:
        path = self._root / "experiment_data" / "set_texts" / f"text_settings_{name}.csv"
        rows = _read_csv(path, "trial_name", "stimulus", "correct_answer")
        shown_strings = {row["trial_name"]: row["stimulus"] for row in rows}
        boxes = self._word_boxes(name)
        stimuli = {}
        for row in rows:
            question = row["trial_name"].removeprefix("q_after_")
            text_name, is_question, _ = question.rpartition("_qa_")
            if not is_question or text_name not in shown_strings:
                continue
            text = {"text": f"{language}/{text_name}", "language": language, "paragraph": text_name}
            item = {"item": f"{name.removeprefix('mturk_')}/{question}", "text": text["text"]}
            if in_xquad := self._xquad(language).get(question):
                text["string"] = in_xquad["string"]
                details = {key: in_xquad[key] for key in ("answer", "rationale", "source_id")}
            else:
                # The longer texts for normal reading are MECO's, with a yes-or-no question.
                text["string"] = shown_strings[text_name]
                is_yes_no = row["correct_answer"] in ("True", "False")
                details = {"label" if is_yes_no else "answer": row["correct_answer"]}
            string = self.texts.setdefault(text["text"], text)["string"]
            self.items.append(item | details | {"question": row["stimulus"].strip()})

            layout = f"{name.removeprefix('mturk_')}/{text_name}" if text_name in boxes else None
            # OCR took some pages for several columns, and listed their words column by column.
            placed = place_boxes(in_reading_order(boxes.get(text_name, [])), string)
            self.boxes += [box._asdict() | {"layout": layout} for box in placed]
            stimuli[text_name] = Stimulus(item["item"], layout)
        return stimuli

    def _word_boxes(self, name: str) -> dict[str, list[WordBox]]:
        path = self._root / "target_dataframes" / f"target_dataframe_{name}.csv"
        sides = ("x", "y", "width", "height")
        boxes: dict[str, list[WordBox]] = {}
        for line, row in enumerate(_read_csv(path, "text_name", "target_name", *sides), start=2):
            text_name = row["text_name"]
            try:
                if float(row.get("is_word") or 0):
                    label = row["target_name"].removeprefix(f"{text_name}_").rpartition("_")[0]
                    x, y, width, height = (float(row[side]) for side in sides)
                    boxes.setdefault(text_name, []).append(
                        WordBox(label.strip(), x, y, width, height)
                    )
            except ValueError as error:
                raise GazelensError(f"{path}, row {line}: {error}.") from error
        return boxes

    def _xquad(self, language: str) -> dict[str, Any]:
        """XQuAD's item, with its text's `string`, for each of WebQAmGaze's question names."""
        if language not in self._questions:
            ids = read_json(
                self._root / "map_to_xquad_ids" / f"{language}_WebQAMGaze_to_Xquad.json"
            )
            texts, items = xquad.read(language)
            strings = {text["text"]: text["string"] for text in texts}
            by_id = {item["source_id"]: item | {"string": strings[item["text"]]} for item in items}
            self._questions[language] = {
                name: by_id[source_id] for name, source_id in ids.items() if source_id in by_id
            }
        return self._questions[language]


def _read_csv(path: Path, *columns: str) -> list[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(read_text(path)), restval="")
    for column in columns:
        if column not in (rows.fieldnames or ()):
            raise GazelensError(f"{path} lacks the column '{column}'.")
    return list(rows)
