from .detector import Decisions as Decisions
from .detector import Detector as Detector
from .episodes import EpisodeRules as EpisodeRules
from .evaluation import evaluate as evaluate
from .prediction import predict as predict
from .training import train as train
