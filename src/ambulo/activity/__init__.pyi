from .record import Activity as Activity
from .stages import find_activity as find_activity
from .stages import find_bouts as find_bouts
from .stages import find_contacts as find_contacts
from .stages import find_strides as find_strides
from .stages import find_timeline as find_timeline
from .stages import find_tremor as find_tremor
from .stages import find_turns as find_turns
