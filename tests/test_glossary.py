from collections import Counter
from pathlib import Path

import nbformat
import pytest

from rbitlab import InputError, glossary
from rbitlab.serving.pages import NOTEBOOKS


def test_no_term_is_defined_twice():
    terms = glossary.read_terms()
    counts = Counter(term.key for term in terms)
    assert [(term.name, term.file) for term in terms if counts[term.key] > 1] == []


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_every_term_that_a_page_uses_is_defined(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    assert glossary.linked_keys(text) - set(glossary.terms()) == set()


def test_every_term_that_the_package_uses_is_defined():
    files = [p for p in Path(glossary.FOLDER.parent).rglob("*.py") if p.parent != glossary.FOLDER]
    text = "\n".join(path.read_text("utf-8") for path in files)
    assert glossary.linked_keys(text) - set(glossary.terms()) == set()


def test_terms_are_read_from_every_file_with_or_without_a_heading(tmp_path):
    (tmp_path / "a.toml").write_text('"Half life" = "The time to halve."')
    (tmp_path / "b.toml").write_text('[terms]\n"delay" = """The time\n  until a test."""')
    found = [(term.key, term.definition) for term in glossary.read_terms(tmp_path)]
    assert found == [("delay", "The time until a test."), ("half-life", "The time to halve.")]


def test_a_term_repeated_in_one_file_names_the_file(tmp_path):
    (tmp_path / "a.toml").write_text('"delay" = "One."\n"delay" = "Two."')
    with pytest.raises(InputError, match="a.toml"):
        glossary.read_terms(tmp_path)
