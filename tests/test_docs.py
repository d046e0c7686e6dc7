"""Every Python example in the docs runs, and every link between them leads somewhere."""

import re
import tomllib
from inspect import signature
from operator import attrgetter
from pathlib import Path

import pytest

import rbitlab as rb

ROOT = Path(__file__).parents[1]
each_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)


def run_examples(page):
    """Run a page's examples in order, in one namespace, and return how many there were."""
    examples = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
    names = {"__name__": "__main__"}
    for example in examples:
        exec(compile(example, page.name, "exec"), names)
    return len(examples)


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


def test_the_examples_of_the_release_run_unchanged(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sum(run_examples(page) for page in sorted(released.rglob("*.md"))) > 0


@each_page
def test_links_lead_to_files(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S | re.M)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_for_a_package_index_has_no_relative_link():
    hooks = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["metadata"]
    readme = (ROOT / "README.md").read_text("utf-8")
    for rule in hooks["hooks"]["fancy-pypi-readme"]["substitutions"]:
        readme = re.sub(rule["pattern"], rule["replacement"], readme)
    assert re.findall(r"\]\((?!https?:|#)[^)]*\)", readme) == []
    assert "Getting started (`docs/getting-started.md`)" in readme


def test_the_reference_has_every_public_name_with_its_real_arguments():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in rb.__all__ if f"`{name}" not in reference] == []
    for name, arguments in re.findall(r"^\| `([\w.]+)\(([^)]*)\)`", reference, re.M):
        function = attrgetter(name)(rb)
        real = signature(function.__init__ if isinstance(function, type) else function).parameters
        listed = arguments.split(", ")
        assert [argument for argument in real if argument in listed] == listed, name
