"""Submissions as a browser makes them."""

import json

import pytest

HEADER = "participant,condition,item,block,time_s,correct,rt_s,exposure,part,key_taught,key_pressed"


@pytest.fixture
def answers():
    def submission(student=1, secret="a", name="Student 1", named=1, **changes):
        answer = {
            "key": "0000000a",
            "lesson": "Sums",
            "kind": "Question",
            "prompt": "Six times seven?",
            "text": "13",
            "reply": "You added.",
            "attempts": 1,
            "solved": False,
            "missed": ["You added."],
            "votes": {},
            "at": 1000,
        }
        document = {
            "format": "rbitlab-answers",
            "version": 1,
            "id": f"{student:016x}",
            "secret": secret * 32,
            "name": name,
            "named": named,
            "answers": [answer | changes],
        }
        return json.dumps(document).encode()

    return submission


@pytest.fixture
def trials():
    def table(participant=1, outcomes="1010", techniques=("Quick", "Slow")):
        """Each technique has one item, which is studied and then tested with these outcomes."""
        rows = []
        for part, technique in enumerate(techniques, 1):
            for block, correct in enumerate(["", *outcomes]):
                cells = [f"p-{participant:08}", f'"{technique}"', ["Crop", "Flip"][part - 1], block]
                cells += [f"{100 * part + 4 * block}.0000", correct, "", "true", part, "K", "J K"]
                rows.append(",".join(map(str, cells)))
        return "\n".join([f"\ufeff{HEADER}", *rows, ""]).encode()

    return table
