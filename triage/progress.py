"""How long work says how far it has got."""

from collections.abc import Callable

type ProgressCallback = Callable[[float, str], None]
"""Called with the share done and the step's name. Whatever it raises ends the work."""


def unwatched(fraction: float, text: str) -> None:
    """The callback when nobody is watching."""
