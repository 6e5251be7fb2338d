from .auditing.check import GazeCheck as GazeCheck
from .auditing.check import check_gaze as check_gaze
from .auditing.rationales import Rationales as Rationales
from .auditing.rationales import gaze_rationales as gaze_rationales
from .auditing.result import AuditResult as AuditResult
from .auditing.run import audit as audit
from .datasets import load as load
from .errors import GazelensError as GazelensError
from .explaining.explainer import Explainer as Explainer
from .explaining.explanation import Explanation as Explanation
from .explaining.methods.base import Method as Method
from .explaining.probe import Probe as Probe
from .formats.recordings.kinds.movements import to_pymovements as to_pymovements
from .gaze.lines import correct_drift as correct_drift
from .gaze.measures import reading_measures as reading_measures
from .importing.api import import_recordings as import_recordings
from .report.arcs import draw_scanpaths as draw_scanpaths
from .scanpaths.classifier import Classifier as Classifier
from .scanpaths.generator import ScanpathGenerator as ScanpathGenerator
from .scanpaths.modules import ScanpathCollator as ScanpathCollator
from .scanpaths.modules import ScanpathHead as ScanpathHead
from .scanpaths.modules import ScanpathModel as ScanpathModel
from .study import Study as Study
from .training.answering import train_qa as train_qa
from .training.classifier import train_classifier as train_classifier
from .training.generator import train_generator as train_generator

__version__: str
