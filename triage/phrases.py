"""Counts and values as they read in a sentence."""

from collections.abc import Iterable


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def quoted(values: Iterable[object], most: int = 4) -> str:
    """A few values, short and printable, for a message."""
    distinct = list(dict.fromkeys(values))
    return ", ".join(repr(str(value)[:40]) for value in distinct[:most]) + (" …" * (len(distinct) > most))
