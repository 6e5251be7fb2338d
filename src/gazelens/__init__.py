"""Put human reading to work on language models.

The names in `__all__` are the public interface. Subpackages are internal.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from gazelens.audit import AuditResult, audit
from gazelens.audit.check import GazeCheck, check_gaze
from gazelens.audit.rationales import Rationales, gaze_rationales
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.formats.recordings.kinds.movements import to_pymovements
from gazelens.gaze.lines import correct_drift
from gazelens.gaze.measures import reading_measures
from gazelens.importing.api import import_recordings
from gazelens.report.arcs import draw_scanpaths
from gazelens.study import Study

if TYPE_CHECKING:
    from gazelens.explain.explainer import Explainer
    from gazelens.explain.explanation import Explanation
    from gazelens.explain.methods.base import Method
    from gazelens.explain.probe import Probe
    from gazelens.scanpaths.classifier import Classifier
    from gazelens.scanpaths.generator import ScanpathGenerator
    from gazelens.scanpaths.modules import ScanpathCollator, ScanpathHead, ScanpathModel
    from gazelens.training.answering import train_qa
    from gazelens.training.classifier import train_classifier
    from gazelens.training.generator import train_generator

__all__ = [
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
]
__version__ = version("gazelens")

# These need torch, which takes seconds to import and which work on gaze does without.
_ON_DEMAND = {
    "Classifier": "scanpaths.classifier",
    "Explainer": "explain.explainer",
    "Explanation": "explain.explanation",
    "Method": "explain.methods.base",
    "Probe": "explain.probe",
    "ScanpathCollator": "scanpaths.modules",
    "ScanpathGenerator": "scanpaths.generator",
    "ScanpathHead": "scanpaths.modules",
    "ScanpathModel": "scanpaths.modules",
    "train_classifier": "training.classifier",
    "train_generator": "training.generator",
    "train_qa": "training.answering",
}


def __getattr__(name: str) -> Any:
    if name in _ON_DEMAND:
        return getattr(import_module(f"gazelens.{_ON_DEMAND[name]}"), name)
    raise AttributeError(f"module 'gazelens' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
