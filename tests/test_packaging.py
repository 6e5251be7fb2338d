import os
import subprocess
import sys
from pathlib import Path

import pytest

import gazelens

ROOT = Path(__file__).parents[1]


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *map(str, arguments)]
    subprocess.run([*command, "-q", "--no-deps", "--no-build-isolation"], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_example_runs_outside_the_checkout(source, tmp_path):
    if source == "wheel":
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    pip("install", package, "--target", tmp_path / "site")

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert str(tmp_path) in run(sys.executable, "-c", "import gazelens; print(gazelens.__file__)")
    run(tmp_path / "site/bin/gazelens", "audit", "example", "--no-model", "--resamples=100")
    assert "What is this gaze worth?" in (tmp_path / "gazelens-report/report.html").read_text(
        encoding="utf-8"
    )


def test_the_public_names():
    """These were released, so they go only with an upgrade step."""
    assert set(gazelens.__all__) >= {
        "AuditResult",
        "Classifier",
        "Explainer",
        "Explanation",
        "GazeCheck",
        "GazelensError",
        "Method",
        "Probe",
        "Rationales",
        "ScanpathCollator",
        "ScanpathGenerator",
        "ScanpathHead",
        "ScanpathModel",
        "Study",
        "audit",
        "check_gaze",
        "correct_drift",
        "draw_scanpaths",
        "gaze_rationales",
        "import_recordings",
        "load",
        "reading_measures",
        "to_pymovements",
        "train_classifier",
        "train_generator",
        "train_qa",
    }
    assert all(callable(getattr(gazelens, name)) for name in gazelens.__all__)
