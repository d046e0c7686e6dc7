"""Anki's own review log, and the exports of it that FSRS reads."""

from rbitlab.logs.cells import as_word, labels
from rbitlab.logs.layout import Layout
from rbitlab.logs.names import key
from rbitlab.logs.programs.program import Program

_OUTCOMES = dict.fromkeys(["1", "again"], "forgot")
_OUTCOMES |= dict.fromkeys(["2", "3", "4", "hard", "good", "easy"], "recalled")
# By column, the states of a card that has been learned before.
_LEARNED = {"type": ["1", "2", "3"], "reviewstate": ["2", "3"], "state": ["2", "3"]}


def _select(layout: Layout) -> None:
    if "correct" in layout and key(layout.name("correct")) in ("reviewrating", "rating", "ease"):
        _score_ratings(layout)
    _leave_out_unknown_histories(layout)


def _score_ratings(layout: Layout) -> None:
    layout.leave_out(labels(layout["correct"], as_word) == "0", "rescheduled by hand")
    redefined = {as_word(str(rating)) for rating in layout.options.outcomes or {}}
    words = {rating: word for rating, word in _OUTCOMES.items() if rating not in redefined}
    if words == _OUTCOMES:
        layout.account.assume("The rating Again was a failure, and any other a success.")
        layout.account.how["correct"] = "recalled: Hard, Good, Easy; not recalled: Again"
    ratings = labels(layout["correct"], as_word)
    layout.cells[layout.name("correct")] = labels(ratings, lambda text: words.get(text, text))


def _leave_out_unknown_histories(layout: Layout) -> None:
    """A card whose first row is a review was learned before the log begins."""
    card = [*layout.owner, layout.labels("item")]
    order = layout.cells.index
    if "time" in layout:
        order = layout.numbers(layout.name("time"))[0].sort_values(kind="stable").index
    for column, states in _LEARNED.items():
        learned = layout.words(column).isin(states)
        if learned.any():
            unknown = learned[order].groupby(card, observed=True).transform("first").sort_index()
            layout.leave_out(unknown, "a card whose first reviews are not in the log")
            return


ANKI_REVLOG = Program(
    "Anki",
    signs=("id cid ease",),
    unit="ms",
    first={"time": "id", "item": "cid", "correct": "ease", "rt": "time"},
    select=_select,
)
ANKI_EXPORT = Program(
    "Anki",
    signs=("cardid reviewrating", "cardid rating", "cardid ease"),
    unit="ms",
    first={
        "correct": "correct reviewrating rating ease",
        "time": "reviewtime reviewdatetime",
        "rt": "reviewduration duration",
    },
    select=_select,
)
