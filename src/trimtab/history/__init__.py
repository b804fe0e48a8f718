"""Events, the columns folded from them, and trial records."""

from trimtab.history.events import Ending, Event, StudyDirection, TrialState
from trimtab.history.history import History
from trimtab.history.records import FixedTrial, FrozenTrial, create_trial

__all__ = ["Ending", "Event", "FixedTrial", "FrozenTrial", "History", "StudyDirection", "TrialState", "create_trial"]
