"""How fast the bundled generator reads, and in how much memory.

    python benchmarks/sampling.py [--against SRC] [--sentences N]

The sentences are ETSA's, numbered so that no two are equal. `--against` names the `src` folder of
another checkout, whose bundled generator then samples the same 300. Loading is left out of that
ratio. The commands are then timed whole, on `--sentences`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gazelens

SAMPLING_SCRIPT = """
import gc, sys, time, gazelens
generator, texts = gazelens.ScanpathGenerator(), open(sys.argv[1]).read().splitlines()
generator.sample(["Once first."], language="en")
gc.collect()  # A full collection of what loading left behind would take 0.2 s of the timed call.
start = time.perf_counter()
generator.sample(texts, language="en")
print(time.perf_counter() - start)
"""


def write_sentences(path, n_sentences):
    texts = gazelens.load("etsa").texts["string"].str.replace_all(r"\s+", " ").to_list()
    path.write_text("".join(f"{n} {texts[n % len(texts)]}\n" for n in range(n_sentences)))
    return path


def seconds_to_sample(file, source=None):
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    command = [sys.executable, "-c", SAMPLING_SCRIPT, file]
    return float(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


def time_command(*arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "gazelens", "scanpaths", *arguments, "--language", "en"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    peak_gb = usage.ru_maxrss * 1024 / 1e9
    print(f"{arguments[0]}: {time.perf_counter() - start:.0f} s, {peak_gb:.2f} GB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against")
    parser.add_argument("--sentences", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        few = write_sentences(Path(folder, "few.txt"), 300)
        seconds = seconds_to_sample(few)
        print(f"300 sentences, 7 scanpaths each: {seconds:.2f} s", flush=True)
        if options.against:
            ratio = seconds_to_sample(few, options.against) / seconds
            print(f"the other takes {ratio:.0f}× as long")
        many = write_sentences(Path(folder, "many.txt"), options.sentences)
        time_command("times", many, "--out", Path(folder, "times.csv"))
        time_command("sample", many, "--out", Path(folder, "study"))


if __name__ == "__main__":
    main()
