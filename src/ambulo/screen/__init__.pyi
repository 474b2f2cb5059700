from .embedding import embed as embed
from .evaluation import evaluate as evaluate
from .prediction import predict as predict
from .training import train as train
from .tuning import tune as tune
