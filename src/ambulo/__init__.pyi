from . import fog as fog
from . import force as force
from . import screen as screen
from .analysis import Analysis as Analysis
from .analysis import analyze as analyze
from .core.errors import InputError as InputError
from .core.errors import UnusableError as UnusableError
from .core.recording import SITES as SITES
from .core.recording import Recording as Recording
from .core.study import Entry as Entry
from .core.study import ReadOptions as ReadOptions
from .core.study import Study as Study
from .demonstration import demo as demo
from .io.convert import convert as convert
from .io.info import info as info
from .io.read import read_blocks as read_blocks
from .io.read import read_recording as read_recording
from .io.studies import read_study as read_study
from .models.model import Model as Model
from .models.model import load_model as load_model
from .run.runner import Compute as Compute
from .simulation.cohort import simulate as simulate

__version__: str
from .fog.export import export as export
from .io.fetch import fetch as fetch
from .io.index import index as index
from .io.memory import as_recording as as_recording
