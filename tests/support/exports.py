"""Made-up files in the layouts that trackers export."""

import csv
import io
import json

import numpy as np

SENTENCES = {
    "bees": "Bees dance to give directions to distant flowers",
    "tides": "The moon pulls the tides twice each day",
}
QUESTIONS = {"bees": ("What do bees do?", "dance"), "tides": ("What pulls the tides?", "moon")}
PICTURE = (200, 100)
TEXTS = "id,text,question,answer\n" + "".join(
    f"{name},{text},{','.join(QUESTIONS[name])}\n" for name, text in SENTENCES.items()
)


def boxes_of(name):
    """`label, x, y, width, height`: four words a line."""
    words = enumerate(SENTENCES[name].split())
    return [(word, 100 + 250 * (n % 4), 100 + 200 * (n // 4), 250, 200) for n, word in words]


BOXES = "text,label,x,y,width,height\n" + "".join(
    f"{name},{','.join(map(str, box))}\n" for name in SENTENCES for box in boxes_of(name)
)


def reading(name, seed):
    """`x, y, duration`: each word in turn, and then the answer for longest."""
    rng = np.random.default_rng([seed, len(name)])
    centres = [(x + w / 2, y + h / 2) for _, x, y, w, h in boxes_of(name)]
    places = rng.normal([*centres, centres[1]], 8).round()
    return [(x, y, ms) for (x, y), ms in zip(places.tolist(), [240] * 8 + [1200], strict=True)]


def samples(name, seed, step):
    points = [(x, y) for x, y, ms in reading(name, seed) for _ in range(ms // step)]
    return [(step * n, x + n % 3, y - n % 2) for n, (x, y) in enumerate(points)]


def jspsych_rows(seed=0, *, as_list=False, scale=1, **added):
    offsets = [{"x": -30, "y": 10, "r": 40}, {"x": 10, "y": 20, "r": 60}]
    rows = [{"trial_type": "preload"}] + [
        {"trial_type": "webgazer-validate", "percent_in_roi": shares, "average_offset": offsets}
        for shares in ([10, 20], [60, 90])
    ]
    left, top = PICTURE
    sides = {"left": left, "top": top, "right": left + 1200 * scale, "bottom": top + 600 * scale}
    selector = "#jspsych-image-keyboard-response-stimulus"
    for name in SENTENCES:
        gaze = samples(name, seed, 40)
        points = [{"x": left + scale * x, "y": top + scale * y, "t": t} for t, x, y in gaze]
        targets = [sides | {"selector": selector}] if as_list else {selector: sides}
        rows.append(
            {
                "trial_type": "image-keyboard-response",
                "stimulus": f"img/{name}.png",
                "rt": 3120,
                "webgazer_data": points,
                "webgazer_targets": targets,
            }
        )
    return [row | {"trial_index": n, "ip": "192.0.2.7"} | added for n, row in enumerate(rows)]


def as_csv(rows, **options):
    file = io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.DictWriter(file, names, lineterminator="\n", **options)
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
        )
    return file.getvalue()


def start(time, eyes="RIGHT", rate=1000):
    return (
        f"START\t{time} \t{eyes}\tSAMPLES\tEVENTS\n"
        f"SAMPLES\tGAZE\t{eyes}\tRATE\t{rate}.00\tTRACKING\tCR\tFILTER\t2\n"
    )


def sample(time, *eyes, flags=True):
    cells = [
        f"{eye[0]:7.1f}\t{eye[1]:7.1f}\t 900.0" if eye else "   .\t   .\t    0.0" for eye in eyes
    ]
    if flags:
        cells.append("..." if len(eyes) == 1 else ".....")
    return "\t".join([str(time), *cells]) + "\n"


def fixation(time, duration, x, y, eye="R"):
    return f"EFIX {eye}   {time}\t{time + duration - 1}\t{duration}\t{x:7.1f}\t{y:7.1f}\t   900\n"


def end(time):
    return f"END\t{time} \tSAMPLES\tEVENTS\tRES\t  30.00\t  30.00\n"


def asc(seed=0):
    lines = [
        "** TYPE: EDF_FILE\nMSG\t5 !CAL VALIDATION HV9 R RIGHT GOOD ERROR 0.31 avg. 0.60 max\n"
    ]
    for number, name in enumerate(SENTENCES):
        time = 10_000 * (number + 1)
        lines += [f"MSG\t{time} TRIALID {number}\n", start(time, rate=250)]
        lines += [
            f"MSG\t{time} -3 !V IAREA RECTANGLE {n} {x} {y} {x + w} {y + h} {word}\n"
            for n, (word, x, y, w, h) in enumerate(boxes_of(name), start=1)
        ]
        lines += [sample(time + t, (x, y)) for t, x, y in samples(name, seed, 4)]
        for x, y, duration in reading(name, seed):
            lines.append(fixation(time, duration, x, y))
            time += duration
        lines.append(end(time))
    return "".join(lines)


def tobii(unit="ms"):
    head = [
        f"Recording timestamp [{unit}]",
        "Sensor",
        "Participant name",
        "Presented Stimulus name",
    ]
    head += ["Gaze point X [MCS norm]", "Gaze point X [DACS px]", "Gaze point Y [DACS px]"]
    head += ["Eye movement type", "Eye movement type index", "Eye movement event duration [ms]"]
    head += ["Fixation point X [DACS px]", "Fixation point Y [DACS px]"]
    head += [f"Presented Media {part} [DACS px]" for part in ("position X", "position Y", "width")]
    scale = {"ms": 1, "μs": 1000}[unit]
    rows = []
    for n in range(30):
        gaze = ["0,5", f"{PICTURE[0] + 400},5", PICTURE[1] + 150 + n] if n < 25 else [""] * 3
        kind = (
            ["Fixation", 1, 250, PICTURE[0] + 400, PICTURE[1] + 162]
            if n < 25
            else ["EyesNotFound", 1, 50, "", ""]
        )
        rows.append([10 * n * scale, "Eye Tracker", "P-17", "bees", *gaze, *kind, *PICTURE, 1200])
    rows.insert(3, [25 * scale, "Mouse", "P-17", *[""] * 12])
    return "".join("\t".join(map(str, row)) + "\n" for row in [head, *rows])


def gaze_table(readers=("ann", "bo"), step=40):
    return [
        {"participant": reader, "item": name, "time": t, "x": x, "y": y}
        for seed, reader in enumerate(readers)
        for name in SENTENCES
        for t, x, y in samples(name, seed, step)
    ]


def write_all(folder):
    """The files that the manual's examples name."""
    files = {"texts.csv": TEXTS, "boxes.csv": BOXES}
    for seed in range(1, 5):
        files |= {f"p{seed}.csv": as_csv(jspsych_rows(seed)), f"s{seed}.asc": asc(seed)}
    files["samples.csv"] = as_csv(gaze_table()).replace("item,time,x,y", "page,time,GazeX,GazeY", 1)
    files["words.csv"] = as_csv(word_rows())
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")


def word_rows(readers=("ann", "bo", "cy", "di")):
    """An interest-area report. The second word takes longest, and the third is skipped."""
    rng, rows = np.random.default_rng(0), []
    for number, reader in enumerate(readers):
        for trial, name in enumerate(SENTENCES, start=1):
            for area, word in enumerate(SENTENCES[name].split(), start=1):
                first = int(rng.integers(150, 250))
                gaze = first + 10 * len(word)
                total = gaze + 900 if area == 2 else gaze
                if area == 3:
                    first, gaze, total = ".", ".", 0
                rows.append(
                    {"RECORDING_SESSION_LABEL": reader, "TRIAL_INDEX": trial, "item": name}
                    | {"IA_ID": area, "IA_LABEL": word, "IA_FIRST_FIXATION_DURATION": first}
                    | {"IA_FIRST_RUN_DWELL_TIME": gaze, "IA_DWELL_TIME": total}
                    | {"IA_SKIP": int(area == 3), "font": ("serif", "sans")[(number + trial) % 2]}
                )
    return rows
