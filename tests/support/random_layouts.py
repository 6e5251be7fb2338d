"""Write a known study as some lab might: in a random layout, with random twists."""

import csv
import gzip
import io
import random
import re

import polars as pl
from exports import end, fixation, start
from imported import message

NAMES = {
    "reader": "participant subject subj Subject_ID vp ppn PP_NR ID who code Proband sid xq",
    "trial": "trial trial_id TRIAL_INDEX trialnum Durchgang order",
    "stimulus": "item stimulus text_id sentence passage Story image itemno material mat",
    "block": "block part run Teil",
    "time": "time timestamp onset start t Zeit start_time t_start",
    "end": "end offset stop end_time fix_end",
    "duration": "duration dur fix_dur FixationDuration Dauer fixlen",
    "x": "x gaze_x xPos X_pos fix_x GazePointX mean_x",
    "word": "word_index word_id wordnum word_nr IA_ID roi",
    "label": "word word_text token IA_LABEL Wort",
    "total_time": "total_time TRT TFT dwell_time total_reading_time tt",
    "first_fixation": "first_fixation FFD first_fix_dur first_fixation_duration",
    "eye": "eye Auge side which",
    "kind": "event type label Ereignis",
    "valid": "valid confidence validity ok flag",
}
KINDS = ("fixations", "fixations", "numbered fixations", "words", "words", "samples", "asc")
DECOYS = ("row", "pupil", "age", "group", "condition", "accuracy", "session")
UNITS = {"ms": 1, "s": 0.001, "us": 1000}


class Layout:
    """`doubts` has the reasons, if any, why a person could not read it without asking."""

    def __init__(self, study, seed):
        self.study, self._seed = study, seed
        rng = random.Random(seed)

        def rarely(usual, *others, chance=0.25):
            return rng.choice(others) if rng.random() < chance else usual

        self.kind = kind = rng.choice(KINDS)
        self.names = {role: rng.choice(names.split()) for role, names in NAMES.items()}
        self.names["y"] = self.names["x"].replace("x", "y").replace("X", "Y").replace("fiy", "fix")
        self.decoys = rng.sample(DECOYS, rng.randint(0, 4))
        self.files = "reader" if kind == "asc" else rarely("one", "reader", "folder", chance=0.35)
        self.trials = rarely("order", None, "blocks", "running", "named", chance=0.5)
        self.stimulus = rarely("id", None, "picture", "upper")
        self.clock = rng.choice(["trial", "reader", "file", "epoch"])
        self.unit, self.unit_in_header = rarely("ms", "s", "us"), rng.random() < 0.3
        self.duration_unit = rarely(self.unit, "ms", chance=0.4)
        self.lengths = rarely("duration", "end", "both", "no start", chance=0.4)
        self.order = rarely("as read", "shuffled", "reversed", "by text")
        self.copies = rarely(None, "some", "all", chance=0.12)
        self.eyes = rarely(None, ("L", "R"), ("left", "right"), ("0", "1"), chance=0.15)
        self.saccades = rarely(None, ("fixation", "saccade"), ("F", "S"), ("1", "2"), chance=0.15)
        self.frame = rarely(
            "top-left", "bottom-left", "center-up", "center-down", "twice", "shares"
        )
        self.lost = rarely(None, "empty", "zero", "frozen", "frozen and marked", chance=0.5)
        self.step = rng.choice([4, 8, 10])
        self.first_word = rng.choice([0, 1, 1, "through"])
        self.labels = rng.random() < 0.6
        self.skipped = rng.choice(["", "NA", ".", 0, -99, "no row"])
        self.suffix = rarely(
            ".csv", ".tsv", ".txt", ".csv.gz", ".xlsx", ".parquet", ".jsonl", chance=0.4
        )
        self.separator = rng.choice(",,\t\t;|")
        self.encoding = rarely("utf-8", "utf-8-sig", "utf-16", "cp1252", chance=0.4)
        self.case = rarely(str, str.upper, str.lower, str.title, chance=0.4)
        self.title = rarely("", "Reading study, second wave\n\n", "# exported 2024-05-02\n")
        self.line_end = rarely("\n", "\r\n", "\n\n")
        self.quoting = rarely(csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL)
        self._settle()

    def _settle(self):
        """Take back the twists that do not go together, and list the doubts."""
        kind, study = self.kind, self.study
        if kind != "fixations" or self.lengths == "no start":
            self.eyes = self.saccades = None
        if kind == "asc":
            self.frame, self.stimulus = "top-left", self.stimulus or "id"
        if self.lengths == "no start" and "fixations" in kind:
            self.order, self.copies = "as read", None
        if kind == "words" and self.skipped == "no row":
            self.labels = self.labels and self.stimulus is not None
        has_words = self.labels and kind == "words"
        if self.stimulus is None and self.trials is None and len(study.texts) > 1:
            self.trials = "order"
        self.doubts = []
        if self.stimulus is None and len(study.texts) > 1 and not has_words:
            self.doubts.append("no column names the text")
        if kind in ("words", "numbered fixations") and not self.labels:
            has_every_word = kind == "words" and self.skipped != "no row"
            self.doubts += [] if has_every_word else ["words may count from 0 or 1"]
        if self.frame in ("bottom-left", "center-up", "center-down") and kind in (
            "fixations",
            "samples",
        ):
            self.doubts.append("the screen's size is unknown")
        is_number = next(iter(study.texts)).isdigit()
        if is_number and self.names["stimulus"] == "mat" and self.stimulus in ("id", "upper"):
            self.doubts.append("a column of numbers may be anything")

    def __repr__(self):
        settings = {name: value for name, value in vars(self).items() if name != "study"}
        study = self.study
        return f"{settings} {study.readers} {list(study.texts)} shuffled: {study.is_shuffled}"

    @property
    def flags(self):
        """What anyone would have to be told."""
        needs_screen = self.frame == "shares" and self.kind in ("fixations", "samples")
        return ["--screen", "{}x{}".format(*self.study.screen)] if needs_screen else []

    def write_texts_and_boxes(self, folder):
        """Returns the flags that name them."""
        study = self.study
        texts = [{"id": name, "text": " ".join(words)} for name, words in study.texts.items()]
        boxes = [
            dict(
                zip(
                    ("stimulus", "label", "x", "y", "width", "height"),
                    (name, word, *box),
                    strict=True,
                )
            )
            for name, words in study.texts.items()
            for word, box in zip(words, study.boxes[name], strict=True)
        ]
        flags = ["--texts", self._saved(folder / "texts", texts)]
        if self.kind in ("fixations", "samples", "asc"):
            flags += ["--boxes", self._saved(folder / "boxes", boxes)]
        return flags

    def write(self, folder, trials):
        """The files of these trials. Those of one reader are always in the same place."""
        paths = []
        for reader in self.study.readers if self.files != "one" else [None]:
            own = [trial for trial in trials if reader in (None, trial.reader)]
            name = {"one": "all", "reader": reader, "folder": f"{reader}/gaze"}[self.files]
            if own and self.kind == "asc":
                paths.append(folder / f"{name}.asc")
                paths[-1].write_text("".join(map(self._as_asc, own)), self.encoding)
            elif own:
                paths.append(self._saved(folder / name, self._table(own)))
        return paths

    def _as_asc(self, trial):
        time = trial.starts["reader"]
        lines = [message(time, f"TRIALID {trial.place}"), start(time), message(time, "SYNCTIME")]
        for f in trial.fixations:
            lines.append(fixation(time + f.start, f.duration, f.x, f.y))
        time += f.start + f.duration
        variable = f"!V TRIAL_VAR {self.names['stimulus']} {self._stimulus(trial)}"
        return "".join(
            [*lines, end(time), message(time, variable), message(time, "TRIAL_RESULT 0")]
        )

    def _stimulus(self, trial):
        spellings = {"picture": f"img/{trial.text}.png", "upper": trial.text.upper()}
        return spellings.get(self.stimulus, trial.text)

    def _table(self, trials):
        rng = random.Random(self._seed)
        if self.order == "by text":
            trials = sorted(trials, key=lambda trial: trial.text)
        rows = [
            self._ids(trial) | row | self._decoys(trial, rng)
            for trial in trials
            for row in getattr(self, "_" + self.kind.split()[-1])(trial)
        ]
        if self.copies:
            rows += rows if self.copies == "all" else rows[: len(rows) // 3]
        if self.order == "shuffled":
            rng.shuffle(rows)
        rows = rows[::-1] if self.order == "reversed" else rows
        if "row" in self.decoys and not self.copies:
            rows = [{"index": number} | row for number, row in enumerate(rows)]
        return [{self._header(role): cell for role, cell in row.items()} for row in rows]

    def _header(self, role):
        name = self.names.get(role, role)
        is_time = role in ("time", "end", "duration", "total_time", "first_fixation")
        if is_time and self.unit_in_header:
            name += f" [{self.unit if role in ('time', 'end') else self.duration_unit}]"
        return name

    def _ids(self, trial):
        ids = {"reader": trial.reader} if self.files == "one" else {}
        if self.trials == "blocks":
            ids |= {"block": (trial.place + 1) // 2, "trial": 2 - trial.place % 2}
        elif self.trials:
            running, named = self.study.trials.index(trial) + 1, f"{trial.reader}_{trial.place}"
            ids["trial"] = {"order": trial.place, "running": running, "named": named}[self.trials]
        return ids | ({"stimulus": self._stimulus(trial)} if self.stimulus else {})

    def _decoys(self, trial, rng):
        reader = self.study.readers.index(trial.reader)
        text = list(self.study.texts).index(trial.text)
        values = {
            "pupil": rng.randint(800, 1200),
            "age": 21 + 3 * reader,
            "group": "AB"[reader % 2],
        }
        values |= {"condition": ("easy", "hard")[(reader + text) % 2], "session": 1}
        values["accuracy"] = int((reader * 3 + text) % 4 > 0)
        return {name: values[name] for name in self.decoys if name in values}

    def _clock(self, trial, ms):
        return round((trial.starts[self.clock] + ms) * UNITS[self.unit], 3)

    def _length(self, ms):
        return round(ms * UNITS[self.duration_unit], 3)

    def _position(self, x, y):
        width, height = self.study.screen
        x, y = {
            "top-left": (x, y),
            "bottom-left": (x, height - y),
            "center-up": (x - width / 2, height / 2 - y),
            "center-down": (x - width / 2, y - height / 2),
            "twice": (2 * x, 2 * y),
            "shares": (x / width, y / height),
        }[self.frame]
        return {"x": round(x, 5), "y": round(y, 5)}

    def _word(self, trial, word):
        texts, first = self.study.texts, self.first_word
        if first == "through":
            before = list(texts)[: list(texts).index(trial.text)]
            first = 1 + sum(len(texts[text]) for text in before)
        return {"word": word + first} | ({"label": texts[trial.text][word]} if self.labels else {})

    def _times(self, trial, start, duration):
        times = {"time": self._clock(trial, start), "end": self._clock(trial, start + duration)}
        times["duration"] = self._length(duration)
        kept = {"duration": ["time", "duration"], "end": ["time", "end"], "no start": ["duration"]}
        return {role: times[role] for role in kept.get(self.lengths, times)}

    def _fixations(self, trial):
        for f in trial.fixations:
            if self.kind == "numbered fixations":
                yield self._times(trial, f.start, f.duration) | self._word(trial, f.word)
                continue
            for shift, eye in enumerate(self.eyes or [None]):
                marks = {"eye": eye} if eye else {}
                events = [(f.start, f.duration), (f.start + f.duration, 20)]
                for kind, event in zip(self.saccades or [None], events, strict=False):
                    marks |= {"kind": kind} if kind else {}
                    yield marks | self._times(trial, *event) | self._position(f.x + shift, f.y)

    def _words(self, trial):
        for word in range(len(self.study.texts[trial.text])):
            total, first = trial.total_time(word), trial.first_fixation(word)
            if total or self.skipped != "no row":
                code = "" if self.skipped == "no row" else self.skipped
                times = {"total_time": self._length(total)}
                times["first_fixation"] = self._length(first) if first else code
                yield self._word(trial, word) | times

    def _samples(self, trial):
        """A blink of 200 ms follows the reading."""
        rng, fixations = random.Random(repr(trial)), trial.fixations
        last = fixations[-1].start + fixations[-1].duration
        for ms in range(0, last + 200 * bool(self.lost), self.step):
            f = next(f for f in reversed(fixations) if f.start <= ms)
            following = next((other for other in fixations if other.start > ms), f)
            way = max(0, ms - f.start - f.duration) / max(1, following.start - f.start - f.duration)
            if ms < last:
                x, y = f.x + way * (following.x - f.x), f.y + way * (following.y - f.y)
                point = self._position(x + rng.gauss(0, 1), y + rng.gauss(0, 1))
            elif not self.lost.startswith("frozen"):
                point = dict.fromkeys("xy", "" if self.lost == "empty" else 0)
            mark = {"valid": int(ms < last)} if self.lost == "frozen and marked" else {}
            yield {"time": self._clock(trial, ms)} | point | mark

    def _saved(self, stem, rows):
        path = stem.with_name(stem.name + self.suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.suffix in (".xlsx", ".parquet", ".jsonl"):
            cells = [{self.case(k): None if v == "" else v for k, v in row.items()} for row in rows]
            frame = pl.DataFrame(cells, infer_schema_length=None, strict=False)
            writers = {
                ".xlsx": "write_excel",
                ".parquet": "write_parquet",
                ".jsonl": "write_ndjson",
            }
            getattr(frame, writers[self.suffix])(path)
            return path
        file = io.StringIO()
        writer = csv.writer(
            file, delimiter=self.separator, lineterminator=self.line_end, quoting=self.quoting
        )
        writer.writerow(map(self.case, rows[0]))
        for row in rows:
            writer.writerow(map(self._cell, row.values()))
        decimals = set(map(len, re.findall(r"\d,(\d+)", file.getvalue())))
        if self.separator == ";" and decimals == {3}:
            self.doubts.append("a comma may mark thousands")
        content = (self.title + file.getvalue()).encode(self.encoding)
        path.write_bytes(gzip.compress(content) if self.suffix.endswith(".gz") else content)
        return path

    def _cell(self, value):
        has_comma = isinstance(value, float) and self.separator == ";"
        return str(value).replace(".", ",") if has_comma else value
