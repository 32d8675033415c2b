"""Keeping users' text as text wherever Streamlit reads Markdown."""

import re

_JOINER = "\u2060"  # invisible


def plain(text: object) -> str:
    """Text for a heading, alert, label or caption, shown as typed: no link, image, emoji or formatting."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", str(text))
    # Addresses and :shortcodes: are looked for after backslashes are gone, so they must be broken up.
    broken = re.sub(r"(?i)\\:(?=[a-z+-]|\\|\d+\\:)|\\@|www(?=\\\.)", rf"\g<0>{_JOINER}", escaped)
    return re.sub(r"\s*\n\s*", "  \n", broken.strip())
