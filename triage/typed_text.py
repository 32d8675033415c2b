"""Checking what a person typed before it goes into the record."""

from triage.errors import TriageError

LONGEST_TEXT = 2_000


def kept_text(text: str, name: str, *, required: bool = True) -> str:
    """Trimmed, and without the null character that PostgreSQL refuses. `name` is what the form calls it."""
    text = text.replace("\0", "").strip()
    if required and not text:
        raise TriageError(f"Write the {name} first. It is kept in the record.")
    if len(text) > LONGEST_TEXT:
        raise TriageError(f"Shorten the {name} to {LONGEST_TEXT:,} characters.")
    return text


def spellings(record_number: str) -> set[str]:
    """What to look for when someone types a record number, in forms that an index can find."""
    return {record_number, record_number.upper(), record_number.lower()}
