"""Every example in a docstring runs, and every public name is documented and found by editors."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import jedi
import pytest

import rbitlab

PACKAGE = Path(rbitlab.__file__).parent
PUBLIC_PACKAGES = ["rbitlab", "rbitlab.plots", "rbitlab.widgets"]


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


WITH_EXAMPLES = [
    module_name(path) for path in sorted(PACKAGE.rglob("*.py")) if ">>>" in path.read_text("utf-8")
]
PUBLIC_NAMES = [
    f"{package}.{name}" for package in PUBLIC_PACKAGES for name in import_module(package).__all__
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(import_module(module), optionflags=flags, verbose=False)
    assert outcome.attempted and not outcome.failed


def section(docstring, title):
    """The text under one heading of a NumPy-style docstring, or "" if there is none."""
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^[\w ]+\n-{{3,}}$|\Z)", docstring, re.M | re.S)
    return found[1] if found else ""


@pytest.mark.parametrize("public_name", PUBLIC_NAMES)
def test_a_public_name_documents_its_arguments_its_result_and_an_example(public_name):
    package, _, name = public_name.rpartition(".")
    documented = getattr(import_module(package), name)
    # Not inspect.getdoc, which would pass a class off with its parent's docstring.
    docstring = inspect.cleandoc(documented.__doc__ or "")
    assert ">>>" in section(docstring, "Examples")
    if inspect.isfunction(documented):
        assert section(docstring, "Returns")
        arguments = list(inspect.signature(documented).parameters)
    elif inspect.isclass(documented) and inspect.isfunction(documented.__init__):
        arguments = list(inspect.signature(documented.__init__).parameters)[1:]
    else:
        arguments = []
    entries = section(docstring, "Parameters") + section(docstring, "Attributes")
    named = re.findall(r"\w+", " ".join(re.findall(r"^\S[^:\n]*", entries, re.M)))
    assert [argument for argument in arguments if argument not in named] == []
    assert not {"options", "style", "kwargs"} & gathered_keywords(documented)


def gathered_keywords(documented):
    """The name of a function's `**` argument, if it has one."""
    function = documented.__init__ if inspect.isclass(documented) else documented
    if not inspect.isfunction(function):
        return set()
    parameters = inspect.signature(function).parameters.values()
    return {each.name for each in parameters if each.kind is each.VAR_KEYWORD}


@pytest.mark.parametrize("package", PUBLIC_PACKAGES)
def test_an_editor_completes_every_public_name(package, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    project = jedi.Project(tmp_path, sys_path=[str(PACKAGE.parent)])
    script = jedi.Script(
        f"import {package} as package\npackage.",
        project=project,
        environment=jedi.InterpreterEnvironment(),
    )
    offered = {completion.name for completion in script.complete()}
    assert set(import_module(package).__all__) <= offered
