from .finder import find_activity as find_activity
from .record import Activity as Activity
