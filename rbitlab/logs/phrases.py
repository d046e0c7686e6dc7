"""Pieces of the reader's sentences."""

from collections.abc import Iterable


def listed(values: Iterable, most: int = 12) -> str:
    """Values in quotes, each cut short, and no more than `most` of them."""
    shown = [repr(value)[:60] for value in values]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    """As in "1 trial" and "1,200 trials"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
