import json

import pytest

from rbitlab import InputError
from rbitlab.cli import main
from rbitlab.serving.pages import NOTEBOOKS, find_pages


def test_lessons_come_in_numeric_order_and_then_the_tools(tmp_path):
    order = ["2_b", "10_a", "experiment", "analyze", "plan", "another"]
    for name in [*order, ".hidden"]:
        (tmp_path / f"{name}.ipynb").write_text(json.dumps({"metadata": {}}))
    pages = find_pages(tmp_path)
    assert [page.name for page in pages] == order
    assert [page.lesson for page in pages] == [2, 10, None, None, None, None]
    assert [page.sketch for page in pages[1:3]] == ["forgetting_curves", "experiment"]


def test_every_shipped_page_describes_itself():
    assert [page.name for page in find_pages() if not page.summary or page.title == page.name] == []
    assert all(page.name.endswith(page.sketch) for page in find_pages())


def test_a_broken_notebook_is_named(tmp_path):
    (tmp_path / "half.ipynb").write_text('{"cells": [')
    with pytest.raises(InputError, match="half.ipynb is not a notebook"):
        find_pages(tmp_path)


def test_copy_fills_gaps_and_never_overwrites(tmp_path, capsys):
    folder = tmp_path / "my course" / "week 1"
    main(["copy", str(folder)])
    shipped = {path.name: path.read_bytes() for path in NOTEBOOKS.glob("*.ipynb")}
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == shipped
    edited, deleted, *_ = sorted(folder.iterdir())
    edited.write_text("my work")
    deleted.unlink()
    main(["copy", str(folder)])
    assert edited.read_text() == "my work"
    assert deleted.read_bytes() == shipped[deleted.name]
    printed = capsys.readouterr().out
    assert f"Kept your {edited}" in printed and "Copied 1 notebook to" in printed


def test_copy_onto_a_file_says_so(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(SystemExit, match="is a file"):
        main(["copy", str(tmp_path / "notes")])
