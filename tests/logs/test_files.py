import io
import json
import pickle
import zipfile
from itertools import chain

import openpyxl
import pandas as pd
import pytest

import rbitlab as rb
from rbitlab import InputError, read_log, read_trials
from rbitlab.logs import NeedsOption, preview

SAVED = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "a comma in a name": lambda text: text.replace(",", ";").replace("rt_s", "RT, s"),
    "spaces": lambda text: text.replace(",", " , "),
    "title": lambda text: 'Study 2, "pilot"\nParticipant:,all\n\n' + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty rows and footer": lambda text: text.replace("\np2", "\n\n,,,\np2") + "END OF FILE\n",
    "trailing separator": lambda text: text.replace("\n", ",\n").replace("rt_s,", "rt_s"),
    "no empty cells at the end": lambda text: text.replace(",,\n", "\n"),
    "header twice": lambda text: text + text.splitlines()[0],
    "other names": lambda text: (
        "Subject ID,Technique,Block,Command,Onset (s),Accuracy,RT" + text[text.index("\n") :]
    ),
}


@pytest.mark.parametrize("style", SAVED)
def test_a_file_reads_the_same_however_it_is_saved(style, clean, same):
    same(read_trials(("log.csv", SAVED[style](clean.to_csv(index=False)).encode())))


@pytest.mark.parametrize(
    ("item", "encoding"), [("élève", "cp1252"), ("蓟磕贡继", "utf-8"), ("Тупу", "utf-16")]
)
def test_encodings(item, encoding, clean):
    assert item in set(
        read_trials(("log.csv", clean.replace("save", item).to_csv().encode(encoding)))["item"]
    )


def test_a_folder_names_participants_after_its_files(clean, same, tmp_path):
    for person, rows in clean.groupby("participant"):
        rows = rows.drop(columns="participant").rename(columns=str.upper if person == "p2" else str)
        rows.to_csv(tmp_path / f"{person}.csv", index=False)
    (tmp_path / "README.md").write_text("Notes")
    same(read_trials(tmp_path))
    same(read_trials([tmp_path / f"p{i}.csv" for i in (3, 1, 2)]))


def test_a_file_given_twice_counts_once(clean, same, upload):
    reading = read_log([upload(clean, "a.csv"), upload(clean, "b.csv")])
    same(reading.trials)
    assert reading.left_out[0].rows == len(clean)


def test_a_partial_save_counts_once(clean, same, upload):
    same(read_trials([upload(clean.head(40), "a.csv"), upload(clean, "b.csv")]))


@pytest.mark.parametrize("clock", [True, False])
def test_rows_that_two_sessions_share_by_chance_are_kept(clock, upload):
    day = pd.DataFrame({"participant": "p1", "item": list("ababab"), "time_s": range(0, 60, 10)})
    day, options = (day, {}) if clock else (day.drop(columns="time_s"), {"intertrial": 10})
    outcomes = {"day1.csv": [0, 0, 1, 0, 1, 1], "day2.csv": [0, 1, 1, 1, 1, 1]}
    files = [upload(day.assign(correct=correct), name) for name, correct in outcomes.items()]
    assert read_trials(files, session_gap=86400, **options)["correct"].tolist() == [
        *chain(*outcomes.values())
    ]


def test_files_that_name_a_column_differently_are_reconciled(clean, same, upload):
    first = clean["participant"] == "p1"
    other = clean[~first].rename(columns={"item": "word", "correct": "accuracy"})
    reading = read_log([upload(clean[first], "a.csv"), upload(other, "b.csv")])
    same(reading.trials)
    assert "'correct' in 'a.csv'; 'accuracy' in 'b.csv'" in repr(reading)


@pytest.mark.parametrize("role", ["item", "correct", "time_s"])
def test_a_file_whose_column_is_unknown_is_named(role, clean, same, upload):
    first = clean["participant"] == "p1"
    other = clean[~first].rename(columns={role: "xyz_s"})
    files = [upload(clean[first], "a.csv"), upload(other, "b.csv")]
    with pytest.raises(NeedsOption, match="No column in 'b.csv'"):
        read_trials(files)
    same(read_trials(files, {role: "xyz_s"}))


def test_json_lists_named_for_phases_are_one_person():
    phases = {
        "study": [{"item": item, "time_s": n} for n, item in enumerate("abc")],
        "test": [
            {"item": item, "time_s": 60 + n, "correct": n % 2} for n, item in enumerate("abc")
        ],
    }
    trials = rb.read_trials([("p1.json", json.dumps(phases).encode())])
    assert trials["participant"].nunique() == 1 and trials["correct"].count() == 3


def test_json_layouts(clean, same):
    nested = [
        {
            "participant": person,
            "trials": json.loads(rows.drop(columns="participant").to_json(orient="records")),
        }
        for person, rows in clean.groupby("participant")
    ]
    for text in (
        clean.to_json(orient="records"),
        clean.to_json(orient="records", lines=True),
        json.dumps(clean.to_dict("list")),
        json.dumps({"study": "pilot", "people": nested}),
        json.dumps({person["participant"]: person["trials"] for person in nested}),
    ):
        same(read_trials(("log.json", text.encode())))


def workbook(**sheets):
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for title, table in sheets.items():
            table.to_excel(writer, sheet_name=title, index=False, startrow=2, startcol=1)
    return "log.xlsx", buffer.getvalue()


def test_a_workbook_is_read_from_the_sheet_with_trials(clean, same):
    same(
        read_trials(workbook(notes=pd.DataFrame({"participant": ["p1"], "age": [30]}), data=clean))
    )
    both = workbook(raw=clean, edited=clean.head(20))
    with pytest.raises(NeedsOption) as asked:
        read_trials(both)
    assert (asked.value.options, asked.value.choices) == (("sheet",), ("raw", "edited"))
    same(read_trials(both, sheet="raw"))


@pytest.mark.parametrize(("new", "count"), [(",,", "many"), ("", "few")])
@pytest.mark.parametrize("quoted", [False, True])
def test_an_uneven_line_is_named(new, count, quoted, clean):
    lines = ["A title", *clean.to_csv(index=False).splitlines()]
    lines[18] = lines[18].replace(",", new, 1)
    if quoted:
        lines[2] = lines[2].replace("menu", '"me\nnu"')
    with pytest.raises(InputError, match=f"line {19 + quoted} has too {count} cells"):
        read_trials(("log.csv", "\n".join(lines).encode()))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (("a.csv", b""), "empty"),
        (("a.csv", b"item,time_s,correct\n"), "no rows"),
        (("a.csv", b"just some words"), "one column"),
        (("a.csv", b'item,time_s,correct\n"a,1,\n'), "not a readable table"),
        (("a.csv", b"PK\3\4..."), "not a table"),
        (("a.xlsx", b"words"), "not a workbook"),
        (("a.json", b'[{"item": 1},]'), "not a readable table"),
        ("no such file.csv", "Cannot open"),
        ([], "no file"),
    ],
)
def test_what_is_not_a_table_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        read_trials(source)


def test_limits(tmp_path):
    with open(tmp_path / "big.csv", "wb") as file:
        file.truncate(100_000_001)
    with zipfile.ZipFile(
        tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.write(tmp_path / "big.csv", "xl/worksheets/sheet1.xml")
    for name in ("big.csv", "packed.xlsx"):
        with pytest.raises(InputError, match="limit is 100 MB"):
            read_trials(tmp_path / name)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ200000"] = "item", "stray"
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="cells"):
        read_trials(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="2,000,000 rows"):
        read_trials(("long.csv", b"item,time_s,correct\n" + b"a,1,1\n" * 2_000_001))
    drill = pd.DataFrame({"item": "a", "time_s": range(2001), "correct": 1})
    assert len(read_trials(drill.head(2000))) == 2000
    with pytest.raises(InputError, match="2,000 exposures"):
        read_trials(drill)


def test_a_preview_works_where_reading_asks(clean, upload):
    file = upload(clean.rename(columns={"item": "thing"}))
    with pytest.raises(NeedsOption) as asked:
        read_trials(file)
    assert [remedy.value for remedy in asked.value.remedies] == [{"item": ...}]
    seen = preview(file)
    assert (seen.columns["item"], seen.columns["time"], seen.rows) == (None, "time_s", len(clean))
    assert seen.cells["thing"].tolist() == clean["item"].head(6).tolist()


def test_a_reading_gives_its_account(clean, same):
    text = "Title\n" + clean.rename(columns={"item": "<b>"}).to_csv(index=False) + "Total,,,,9,,\n"
    reading = read_log(file := ("log.csv", text.encode()), {"item": "<b>"})
    assert reading.left_out == (("no item", 1, ("line 99",)),)
    assert "Left out 1 row: no item (line 99)." in repr(reading)
    assert "&lt;b&gt;" in reading._repr_html_()
    same(read_trials(file, **reading.options))


def test_a_header_of_unknown_names_is_still_the_header():
    file = ("log.csv", b"Mon essai\nmot,quand,juste\nchat,0,\nchat,60,correct\n")
    assert list(preview(file).cells) == ["mot", "quand", "juste"]


@pytest.mark.parametrize(
    "content",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)) * 4,
        b"\x1f\x8b\x08\0" + bytes(range(256)) * 4,
        b"MATLAB 5.0 MAT-file, Platform: GLNXA64, Created on: Mon".ljust(124) + bytes(range(256)),
        b"<!DOCTYPE html>\n<html><p>One, two</p>\n<p>One, two, three</p></html>",
        b"Dear all, hello\nOne, two, three, four\nfive\nsix, seven, eight\n",
    ],
    ids=["picture", "rda", "mat", "web page", "letter"],
)
def test_other_kinds_of_file_are_not_a_table(content):
    with pytest.raises(InputError, match="is not a table"):
        read_trials(("data", content))


def test_a_folder_of_text_exports_with_notes_beside_them(clean, same, tmp_path):
    for person, rows in clean.groupby("participant"):
        rows.drop(columns="participant").to_csv(tmp_path / f"{person}.txt", sep="\t", index=False)
    (tmp_path / "README.txt").write_text("Notes on the pilot")
    reading = read_log(tmp_path)
    same(reading.trials)
    assert "not a table: 'README.txt'" in repr(reading)


def test_all_that_psychopy_saves_can_be_chosen_at_once(clean, same):
    files = [
        ("p.csv", clean.to_csv(index=False).encode()),
        ("p.log", b"0.0012 \tEXP \tCreated window\n5.1034 \tDATA \tKeypress: a\n"),
        ("p.psydat", pickle.dumps(list(range(300)))),
    ]
    reading = read_log(files)
    same(reading.trials)
    assert "not a table: 'p.log', 'p.psydat'" in repr(reading)


def test_one_sheet_a_participant(clean, same):
    sheets = {name: rows.drop(columns="participant") for name, rows in clean.groupby("participant")}
    same(read_trials(workbook(**sheets)))


def test_merged_files_whose_header_changes_order(clean, same):
    parts = [rows for _, rows in clean.groupby("participant")]
    parts[1] = parts[1].iloc[:, ::-1].assign(note="late")
    same(read_trials(("all.csv", "".join(part.to_csv(index=False) for part in parts).encode())))
