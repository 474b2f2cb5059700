from .evaluation import evaluate as evaluate
from .scoring import score as score
