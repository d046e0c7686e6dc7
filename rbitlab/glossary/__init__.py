"""The one glossary. Its terms stand in the TOML files of this folder, as "term" = "Definition."."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from rbitlab.errors import InputError

FOLDER = Path(__file__).parent
LINK_PREFIX = "#term:"


@dataclass(frozen=True)
class Term:
    """A term as it is written, its definition in plain text, and the name of its file."""

    name: str
    definition: str
    file: str

    @property
    def key(self) -> str:
        """What follows `#term:` in a link: the name in lower case, with hyphens for spaces."""
        return "-".join(self.name.lower().split())


def read_terms(folder: Path = FOLDER) -> list[Term]:
    """Every entry of the folder's files in alphabetical order, with any repeats."""
    found = []
    for path in sorted(folder.glob("*.toml")):
        try:
            entries = tomllib.loads(path.read_text(encoding="utf-8"))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"The glossary's file {path.name} cannot be read: {error}.") from error
        for name, entry in entries.items():
            table = entry if isinstance(entry, dict) else {name: entry}
            found += [Term(term, " ".join(text.split()), path.name) for term, text in table.items()]
    return sorted(found, key=lambda term: term.key)


@cache
def terms() -> dict[str, Term]:
    """The glossary that ships with the package, by key."""
    return {term.key: term for term in read_terms()}


def definitions() -> dict[str, tuple[str, str]]:
    """By key, each term's name and definition, as a page's script reads them."""
    return {key: (term.name, term.definition) for key, term in terms().items()}


def linked_keys(markdown: str) -> set[str]:
    """The keys of the terms that a text links to.

    Examples
    --------
    >>> linked_keys("Fit the [curve](#term:forgetting-curve).")
    {'forgetting-curve'}
    """
    return {unquote(key) for key in re.findall(rf"\]\({LINK_PREFIX}([^)]*)\)", markdown)}
