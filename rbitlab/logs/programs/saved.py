"""Trial tables that rbitlab saved. Their questions were answered before they were saved."""

import re

from rbitlab.logs.files.part import Part
from rbitlab.logs.names import ROLES
from rbitlab.logs.programs.program import Program

_OWN_ROLES = ("participant", "condition", "block", "item", "time", "correct", "rt", "exposure")
_HEADER = re.compile("participant,(condition,)?(block,)?item,time_s,correct,")

SAVED = Program(only={role: role if role in _OWN_ROLES else "" for role in ROLES})


def was_saved(part: Part) -> bool:
    """It has the opening mark, the order of columns and the outcomes "1.0" and "0.0"."""
    if not (part.bom and _HEADER.match(",".join(part.cells) + ",")):
        return False
    return set(part.cells["correct"].unique()) <= {"", "0.0", "1.0"}
