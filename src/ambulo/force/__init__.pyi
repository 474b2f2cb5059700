from .evaluation import evaluate as evaluate
from .prediction import predict as predict
from .scoring import score as score
from .selection import sensors as sensors
from .training import train as train
from .tuning import tune as tune
