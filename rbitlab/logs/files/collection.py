"""An Anki collection, which is a SQLite database."""

import sqlite3
from contextlib import closing

import pandas as pd

from rbitlab.logs.files.part import NotATable, Part, Run, check_size
from rbitlab.study.trials import MAX_ROWS

COLLECTIONS = (".anki2", ".anki21")
HOW_TO_FIND = (
    "Close Anki, and give the file collection.anki2 from your profile's folder, inside Anki2."
)


def read_collection(name: str, data: bytes) -> list[Part]:
    """The review log."""
    # Bytes 18 and 19 ask for a write-ahead log, which a database in memory cannot have.
    data = data[:18] + b"\1\1" + data[20:]
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(data)
        tables = database.execute("select name from sqlite_master where type = 'table'").fetchall()
        if ("revlog",) not in tables:
            raise NotATable(name, "it is a database, and not an Anki collection")
        columns = ["id", "cid", "ease", "time", "type"]
        query = f"select {', '.join(columns)} from revlog order by id limit {MAX_ROWS + 1}"
        reviews = pd.DataFrame(database.execute(query).fetchall(), columns=columns)
    check_size(rows=len(reviews))
    return [Part(Run(name), reviews.set_axis(reviews.index + 1))]
