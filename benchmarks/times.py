"""How well predicted reading times rank people's, beside word length and frequency.

    python benchmarks/times.py [--encoder M] [--onestop REPORT] [--language CODE ...] [--out CSV]

On MECO the times are fitted anew for each language and third of the texts, with that language and
those texts left out. `--encoder` also fits what the times miss from an encoder's word vectors.
ZuCo and OneStop are read by the bundled generator, which has seen neither.
"""

import argparse
import runpy
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import scipy.stats
import torch
from sklearn.linear_model import LinearRegression, RidgeCV

import gazelens
from gazelens.analysis.paired import mean_with_interval
from gazelens.report.wording import format_estimate
from gazelens.scanpaths.features import WORD_FEATURES
from gazelens.scanpaths.times import TimesNetwork, log_times
from gazelens.scanpaths.vectors import WordVectors
from gazelens.study.passages import passages
from gazelens.study.study import restrict
from gazelens.training.times import fit_times, word_tables

DEFAULT = runpy.run_path(Path(__file__).parents[1] / "scripts/default_generator.py")
FOLDS = 3
LEXICAL = [WORD_FEATURES.index("length"), WORD_FEATURES.index("zipf")]


def spearman(predicted, observed):
    return scipy.stats.spearmanr(predicted, observed, nan_policy="omit")[0]


def part(study, language, fold, inside):
    texts = study.texts.filter(
        ((pl.col("paragraph").cast(int) % FOLDS) == fold) == inside, language=language
    )
    return restrict(study, items=texts["text"])


def predict(network, table):
    return log_times(network(table.features[0]))[:, 0].detach().numpy()


def centred_logs(table):
    logs = np.log(table.means[:, 1].numpy().clip(min=1))
    return logs - logs[fixated(table)].mean()


def fixated(table):
    return table.readers[:, 1].numpy() > 0


def held_out(meco, languages, others, vectors):
    """For each language, the Spearman correlation of each predictor."""
    parts = {
        (code, fold, inside): part(meco, code, fold, inside)
        for code in languages
        for fold in range(FOLDS)
        for inside in (True, False)
    }
    tables = {key: word_tables(study)[0] for key, study in parts.items()}

    def encoded(key):
        texts = [tuple(passage.strings) for passage in passages(parts[key]).values()]
        return torch.cat(vectors(texts))[:, : vectors.widths[0]].numpy()

    for code in languages:
        rows = []
        for fold in range(FOLDS):
            keys = [(other, fold, False) for other in languages if other != code]
            training, test = [tables[key] for key in keys], tables[code, fold, True]
            torch.manual_seed(0)
            network = TimesNetwork()
            fit_times(network, training + [t for t in others if t.language != code], 0, fresh=True)
            used = np.concatenate([fixated(table) for table in training])
            logs = np.concatenate([centred_logs(table) for table in training])[used]
            lexical = np.concatenate([t.features[0][:, LEXICAL] for t in training])[used]
            strings = [w for p in passages(parts[code, fold, True]).values() for w in p.strings]
            columns = {
                "people": test.means[:, 1].numpy(),
                "length": [len(word) for word in strings],
                "length and frequency": LinearRegression()
                .fit(lexical, logs)
                .predict(test.features[0][:, LEXICAL].numpy()),
                "generator": predict(network, test) - float(network.level[1].detach()),
            }
            if vectors:
                predicted = [predict(network, table) for table in training]
                fitted = np.concatenate([times - times.mean() for times in predicted])
                ridge = RidgeCV(np.logspace(2, 6, 9))
                ridge.fit(np.concatenate([encoded(key) for key in keys])[used], logs - fitted[used])
                columns["with the encoder"] = columns["generator"] + ridge.predict(
                    encoded((code, fold, True))
                )
            rows.append(pl.DataFrame(columns).filter(fixated(test)))
        words = pl.concat(rows)
        yield {"language": code} | {
            n: spearman(words[n], words["people"]) for n in words.columns[1:]
        }


def unseen(study):
    """The bundled generator against each word's mean over the readers who fixated it."""
    total = pl.col("total_time")
    means = (
        gazelens.reading_measures(study)
        .group_by(id="item", word="word")
        .agg(people=total.filter(total > 0).mean(), with_skips=total.mean())
    )
    generator = gazelens.ScanpathGenerator(device="cpu")
    words = generator.reading_times(study).with_columns(length=pl.col("string").str.len_chars())
    read = gazelens.reading_measures(generator.sample(study, n=50))
    drawn = read.group_by(id="item", word="word").agg(sampled=total.mean())
    words = words.join(means, on=["id", "word"]).join(drawn, on=["id", "word"])
    for people, predicted in (("people", "total_time_if_fixated"), ("with_skips", "total_time")):
        observed = words.drop_nulls(people)
        correlations = {
            name: spearman(observed[name], observed[people])
            for name in ("length", predicted, "sampled")
        }
        print(
            study.name,
            people,
            ", ".join(f"{name} {value:.3f}" for name, value in correlations.items()),
        )
    agreement = spearman(words["sampled"], words["total_time"])
    levels = f"{words['sampled'].mean():.0f} and {words['total_time'].mean():.0f} ms"
    print(f"  50 scanpaths against its own times: {agreement:.3f}; means of {levels}")


def sampled_english(copco):
    """The mean of 50 scanpaths, from generators that saw no English and not those texts."""
    meco, rows = gazelens.load("meco", language=DEFAULT["MECO"]), []
    for fold in range(FOLDS):
        others = [part(meco, code, fold, False) for code in meco.languages if code != "en"]
        with tempfile.TemporaryDirectory() as folder:
            generator = gazelens.train_generator([copco, *others], folder, hold_out=0)
        test = part(meco, "en", fold, True)
        read = gazelens.reading_measures(generator.sample(test, n=50))
        drawn = read.group_by("item", "word").agg(sampled=pl.mean("total_time"))
        rows.append(gazelens.reading_measures(test).join(drawn, on=["item", "word"]))
    words = pl.concat(rows).with_columns(length=pl.col("string").str.len_chars())
    for name in ("length", "sampled"):
        print(f"MECO's English, {name}: {spearman(words[name], words['total_time']):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder")
    parser.add_argument("--onestop", help="An interest-area report, in place of the whole corpus.")
    parser.add_argument("--language", action="append")
    parser.add_argument("--out", type=Path, help="For the correlations on MECO.")
    options = parser.parse_args()
    languages = options.language or DEFAULT["MECO"]
    studies = DEFAULT["scanpath_studies"]()
    others = [table for study in studies for table in word_tables(study)]
    vectors = options.encoder and WordVectors(options.encoder, torch.device("cpu"))
    table = pl.DataFrame(
        held_out(gazelens.load("meco", language=languages), languages, others, vectors)
    )
    if options.out:
        table.write_csv(options.out)
    with pl.Config(float_precision=3):
        print(pl.concat([table, table.mean()]))
    for name in table.drop("language", "generator").columns:
        gap = mean_with_interval((table["generator"] - table[name]).to_list())
        print(f"generator minus {name}: {format_estimate(gap, 3, signed=True)}")
    sampled_english(studies[-1])
    unseen(gazelens.load("zuco"))
    if options.onestop:
        unseen(gazelens.import_recordings(options.onestop, language="en"))


if __name__ == "__main__":
    main()
