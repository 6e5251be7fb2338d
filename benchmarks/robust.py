"""Fit the `robust` recipe, and measure it and each of its ingredients on texts that it never saw.

    python benchmarks/robust.py [--no-ingredients] [--out CSV]

WebQAmGaze's English, Spanish and German items fall into ten folds by XQuAD paragraph, so that
translations share a fold. Each fold is scored with parameters chosen on the other nine, one
parameter at a time from the values in `CHOICES`. The last line is the fit on all folds.

The recipe's form and those values were settled on the paragraphs that `explored` picks. The result
for the other half is free of that.
"""

import argparse
import functools
import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import gazelens
from gazelens.analysis import metrics
from gazelens.analysis.ceiling import noise_ceiling
from gazelens.analysis.estimates import Estimate
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.controls import (
    choose_other_trials,
    other_text_fixations,
    other_text_tracks,
    text_controls,
)
from gazelens.gaze import robust
from gazelens.gaze.filters import select
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.lines import line_probabilities
from gazelens.gaze.reading import reading_times, trial_scores
from gazelens.gaze.tracks import tracks
from gazelens.report.wording import format_estimate
from gazelens.study.scores import rationale_scores
from gazelens.study.study import restrict

FOLDS = 10
PIXEL = 1 / robust.FITTED_WIDTH
# The search starts from each first value.
CHOICES = {
    "spread_x": (110 * PIXEL, 70 * PIXEL, 160 * PIXEL),
    "spread_y": (80 * PIXEL, 50 * PIXEL, 120 * PIXEL),
    "recalibration": (1, 0, 0.5),
    "drift": (0.3, 0, 0.6),
    "ending": (0.67, 0.33, 0.9),
    "ending_ms": (1500, 700, 3000),
    "neighbours": (1, 0, 2.5),
    "width": (0.5, 0.25, 1),
}
WITHOUT = {
    "spreading (a tenth of the error)": {
        "spread_x": 11 * PIXEL,
        "spread_y": 8 * PIXEL,
        "neighbours": 0,
    },
    "recalibrating each reader": {"recalibration": 0},
    "each trial's drift": {"drift": 0},
    "weighting the end": {"ending": 0, "ending_ms": 1500},
    "smoothing along the text": {"neighbours": 0},
    "box widths": {"width": 0},
}
START = robust.RobustParameters(**{name: values[0] for name, values in CHOICES.items()})


def digest(paragraph):
    return hashlib.sha256(paragraph.encode()).digest()


def explored(paragraph):
    return digest(paragraph)[0] % 2 == 0


def without_gaze(track, parameters):
    return robust.word_widths(track.layout) ** parameters.width


def with_gaze(track, parameters):
    """A trial whose gaze misses the text gets no weight."""
    scores = robust.word_scores(track, parameters)
    return np.full(track.layout.size, 1e-12) if scores is None else scores


def on_lines(track):
    """The track with each point at the height that the line model expects."""
    layout, points = track.layout, robust.corrected_points(track, START)
    heights = line_probabilities(points, layout, noise=1.5) @ layout.lines[:, 0]
    correction = np.stack([track.correction[:, 0], heights - layout.middle[1] - track.points[:, 1]])
    return replace(track, correction=correction.T)


class Data:
    def __init__(self):
        whole = gazelens.load("webqamgaze", language=["de", "en", "es"])
        all_tracks, trials = tracks(whole), select(whole).trials
        marks = rationale_scores(whole)
        self.marks = {key.item: words > 0 for key, words in marks.items() if not words.all()}
        self.trials = trials.filter(
            pl.col("trial").is_in(list(all_tracks)), pl.col("item").is_in(list(self.marks))
        )
        self.study = restrict(whole, items=self.trials["item"], trials=self.trials["trial"])
        self.tracks = {trial: all_tracks[trial] for trial in self.trials["trial"]}
        self.items = self.study.items.join(self.study.texts, on="text", maintain_order="left")
        self.trials_of = dict(self.trials.group_by("item").agg("trial").rows())
        order = sorted(set(self.items["paragraph"]), key=lambda name: digest(name)[1:])
        self.fold = np.array([order.index(name) % FOLDS for name in self.items["paragraph"]])


class Search:
    def __init__(self, data, score=with_gaze, trial_tracks=None):
        self.data, self.score, self.tracks = data, score, trial_tracks or data.tracks
        self.soft_aucs = functools.cache(self._soft_aucs)

    def _soft_aucs(self, parameters):
        """Each item's ROC-AUC, softened so that a near miss counts."""
        soft_aucs = []
        for item in self.data.items["item"]:
            scores = [self.score(self.tracks[t], parameters) for t in self.data.trials_of[item]]
            logs, marked = np.log(np.sum(scores, axis=0)), self.data.marks[item]
            lead = (logs[marked, None] - logs[~marked]) / (logs.std() + 1e-9)
            soft_aucs.append(np.mean(1 / (1 + np.exp(-3 * lead))))
        return np.array(soft_aucs)

    def fit(self, among, start=START, fixed=(), sweeps=2):
        best = replace(start, **dict(fixed))
        for name in [name for name in CHOICES if name not in fixed] * sweeps:
            tried = [replace(best, **{name: value}) for value in CHOICES[name]]
            best = max(tried, key=lambda parameters: self.soft_aucs(parameters)[among].mean())
        return best

    def by_fold(self, starts=(START,) * FOLDS, **options):
        return [self.fit(self.data.fold != f, start, **options) for f, start in enumerate(starts)]

    def scores(self, source, fits):
        """Each trial's word scores, under the parameters that were chosen without its fold."""
        by_trial = {
            trial: self.score(self.tracks[trial], fits[fold])
            for item, fold in zip(self.data.items["item"], self.data.fold, strict=True)
            for trial in self.data.trials_of[item]
            if trial in self.tracks
        }
        return {source: by_trial}


def report(data, parts, items, title, sources=None):
    """ROC-AUC, and the paired lead of `robust`, with intervals over people and paragraphs."""
    fixed = rationale_scores(data.study) | text_controls(data.study)
    panel = ScorePanel(items, data.trials, fixed, parts)

    def decoding(name):
        return panel.measure(
            ScoreSource(name), lambda s, item: metrics.roc_auc(s, panel.marked(item))
        )

    print(f"\n{title}: {items.height} items, {items['paragraph'].n_unique()} paragraphs")
    robust_aucs = decoding("robust")
    rows = []
    for name in sources or parts:
        aucs = decoding(name)
        mean = panel.resampling.mean(aucs)
        lead = Estimate() if name == "robust" else panel.resampling.mean(robust_aucs - aucs)
        print(f"  {name:44}{format_estimate(mean, 3)}   {format_estimate(lead, 3)}", flush=True)
        rows.append({"group": title, "source": name, **mean.columns(), **lead.columns("lead")})
    return rows


def split_half(data, scores):
    panel = ScorePanel(data.items, data.trials, {}, {"gaze": scores})
    return format_estimate(noise_ceiling(panel)["split_half"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-ingredients", action="store_true")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    data = Data()
    search, blind = Search(data), Search(data, without_gaze)
    fits = search.by_fold()
    borrowed, mixed = (
        Search(
            data,
            trial_tracks=other_text_tracks(data.tracks, choose_other_trials(data.study, draw=draw)),
        )
        for draw in (None, 0)
    )
    fixations = fixations_of(data.study)
    times = reading_times(data.study, fixations)
    parts = search.scores("robust", fits) | {"published": trial_scores(data.study, times)}
    parts |= blind.scores("without gaze", blind.by_fold())
    parts |= borrowed.scores("another text's gaze", fits)
    sources = [*parts, "control_length", "control_frequency"]
    groups = {"all": data.items}
    groups |= {code: data.items.filter(language=code) for code in data.study.languages}
    groups["not explored"] = data.items.filter([not explored(p) for p in data.items["paragraph"]])
    rows = []
    for title, items in groups.items():
        rows += report(data, parts, items, title, sources)
    print("\nSplit-half correlation")
    others = other_text_fixations(data.study, fixations, choose_other_trials(data.study, draw=0))
    controls = {"robust": parts["robust"]} | mixed.scores("robust, on other texts' gaze", fits)
    controls["published"] = parts["published"]
    controls["published, on the same"] = trial_scores(data.study, reading_times(data.study, others))
    for name, scores in controls.items():
        print(f"  {name:44}{split_half(data, scores)}")
    print(f"\n{search.fit(data.fold >= 0)}", flush=True)

    if not options.no_ingredients:
        parts = {"robust": parts["robust"]}
        for name, fixed in WITHOUT.items():
            parts |= search.scores(f"without {name}", search.by_fold(fits, fixed=fixed, sweeps=1))
        lined = Search(
            data, trial_tracks={trial: on_lines(track) for trial, track in data.tracks.items()}
        )
        fixed = {"recalibration": 1, "drift": 0}
        parts |= lined.scores("with a line model", lined.by_fold(fits, fixed=fixed, sweeps=1))
        rows += report(data, parts, data.items, "Ingredients")
    if options.out:
        pl.DataFrame(rows).drop(pl.selectors.ends_with("uninformative")).write_csv(options.out)


if __name__ == "__main__":
    main()
