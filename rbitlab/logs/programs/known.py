"""Which program wrote a table."""

from collections.abc import Collection

from rbitlab.logs.names import key
from rbitlab.logs.programs.anki import ANKI_EXPORT, ANKI_REVLOG
from rbitlab.logs.programs.gorilla import GORILLA
from rbitlab.logs.programs.jspsych import JSPSYCH
from rbitlab.logs.programs.opensesame import OPENSESAME
from rbitlab.logs.programs.program import Program
from rbitlab.logs.programs.psychopy import PSYCHOPY

PROGRAMS = [PSYCHOPY, JSPSYCH, OPENSESAME, GORILLA, ANKI_EXPORT, ANKI_REVLOG]
UNKNOWN = Program()


def recognize(header: Collection[str]) -> Program:
    """A table with a time_s column has been tidied, whatever other columns it still has."""
    keys = set(map(key, header))
    for program in PROGRAMS:
        if "time_s" not in header and any(keys >= set(sign.split()) for sign in program.signs):
            return program
    return UNKNOWN
