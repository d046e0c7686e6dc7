"""Numbers as people type them, and as the lessons print them. Nothing typed is evaluated."""

import math
import re

from rbitlab.errors import require

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")


def readings(typed: str, unit: str = "") -> list[float]:
    """The numbers that the text could mean, likeliest first. It may end in the unit, or in %.

    Examples
    --------
    >>> readings("2,166"), readings("0,47"), readings("−1.8 s", "s"), readings("25%")
    ([2166.0, 2.166], [0.47], [-1.8], [0.25])
    """
    text = " ".join(typed.split()).removesuffix(unit).strip()
    text = re.sub("^[−–-] ?", "-", text).replace("−", "-")
    scale = 100 if text.endswith("%") and not unit else 1
    text = text.removesuffix("%").strip()
    spellings = [text]
    if _THOUSANDS.fullmatch(text):
        spellings.append(re.sub("[, ]", "", text))
    if _DECIMAL_COMMA.fullmatch(text):
        spellings.append(text.replace(",", "."))
    return [number / scale for number in map(_float, spellings) if math.isfinite(number)]


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def listed(typed: str, label: str) -> list[str]:
    """The numbers of a list, still as text. It refuses a comma that could be read in two ways.

    Examples
    --------
    >>> listed("0, 600, 1,200", "Times"), listed("0,600,1200", "Times")
    (['0', '600', '1200'], ['0', '600', '1200'])
    """
    unclear = (
        f"{label}: it is not clear which commas separate the numbers. "
        "Put a space after those that do, and use a point for decimals, as in 0, 2.5, 1200."
    )
    words = [word for word in re.split(r",?[\s;]+", typed.strip(", \n")) if word]
    if len(words) != 1:
        words = [word.replace(",", "") if _THOUSANDS.fullmatch(word) else word for word in words]
        require(not any("," in word for word in words), unclear)
        return words
    # Commas alone, as in a link, whose numbers always rise and never start with a spare zero.
    parts = words[0].split(",")
    numbers = [_float(part) for part in parts]
    as_in_a_link = numbers == sorted(numbers) and not re.search(r",0\d", words[0])
    require(as_in_a_link or not re.search(r"\b[1-9]\d{0,2},\d{3}\b", words[0]), unclear)
    return parts
