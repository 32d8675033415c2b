"""One level for one meaning, however it was spelled."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from triage.extract.columns import Column


def level_key(text: str) -> str:
    """What spellings of one level share: case, spacing and a spreadsheet's ".0" do not count."""
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())
    return re.sub(r"^(\d+)[.,]0+$", r"\1", words)


def meanings(texts: Sequence[str], column: Column, stated: dict[str, list[str]]) -> list[str | None]:
    """What each text stands for, by the mapping or else the column's usual words. None if by neither."""
    usual = {_loose(word): value for value, words in column.values.items() for word in (value, *words)}
    given = {
        level_key(code): usual.get(_loose(value), value)
        for value, codes in stated.items()
        for code in (value, *codes)
    }
    given |= {
        level_key(code): usual.get(_loose(value), value) for value, codes in stated.items() for code in codes
    }
    return [given.get(level_key(text), usual.get(_loose(text))) for text in texts]


def _loose(text: str) -> str:
    return re.sub(r"[-/ ]+", " ", level_key(text)) if text[:1].isalpha() else level_key(text)


def commonest_spellings(texts: Sequence[str], counts: np.ndarray) -> list[str]:
    spellings = [re.sub(r"^(\d+)[.,]0+$", r"\1", " ".join(text.split())) for text in texts]
    chosen: dict[str, str] = {}
    for _, spelling in sorted(zip(-counts, spellings, strict=True)):
        chosen.setdefault(level_key(spelling), spelling)
    return [chosen[level_key(spelling)] for spelling in spellings]


def relabel(codes: np.ndarray, labels: Sequence[str | None]) -> pd.Categorical:
    """A category from positions in `labels`, which may repeat. Position -1, or no label, is missing."""
    positions, levels = pd.factorize(pd.Index(labels, dtype="str"), sort=True)
    return pd.Categorical.from_codes(np.append(positions, -1)[codes], levels, validate=False)


def spelled_like(stays: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """`stays` with levels spelled as in `reference`, so that "ICU" tonight is last night's "icu" again."""
    respelled = {}
    for name in stays.select_dtypes("category").columns.intersection(
        reference.select_dtypes("category").columns
    ):
        known = {level_key(level): level for level in reference[name].cat.categories}
        labels = [known.get(level_key(level), level) for level in stays[name].cat.categories]
        respelled[name] = relabel(stays[name].cat.codes.to_numpy(), labels)
    return stays.assign(**respelled)


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames one under another, keeping categories. A column that one lacks is missing there."""
    if len(frames) == 1:
        return frames[0]
    types = {name: frame[name].dtype for frame in frames for name in frame}
    for name, kind in types.items():
        if isinstance(kind, pd.CategoricalDtype):
            first, *rest = (frame[name].cat.categories.astype("str") for frame in frames if name in frame)
            types[name] = pd.CategoricalDtype(first.append(rest).unique().sort_values())

    def widened(frame: pd.DataFrame) -> pd.DataFrame:
        absent = {
            name: pd.Series(index=frame.index, dtype=kind)
            for name, kind in types.items()
            if name not in frame
        }
        return frame.assign(**absent).astype(types)[list(types)]

    return pd.concat([widened(frame) for frame in frames])
