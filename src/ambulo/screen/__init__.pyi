from .embedding import embed as embed
from .evaluation import evaluate as evaluate
from .prediction import predict as predict
from .scoring import score as score
from .training import train as train
from .tuning import tune as tune
