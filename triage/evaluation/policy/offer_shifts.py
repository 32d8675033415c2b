"""Who gains and who loses offers when one policy replaces another."""

import numpy as np
import pandas as pd

from triage.evaluation.attributes import subgroup_name

MOST_SUBGROUPS = 15


def offer_shifts(
    attribute: pd.Series, *, before: np.ndarray, after: np.ndarray, weeks: float
) -> pd.DataFrame:
    """A row for each of the largest subgroups of one column of `evaluation.attributes.attributes`.

    `before` and `after` are the shares offered under each policy; `gained` and `lost` are offers a week.
    """
    name, codes = str(attribute.name), attribute.cat.codes.to_numpy()
    stays = np.bincount(codes)
    shown = np.sort(np.argsort(-stays, kind="stable")[:MOST_SUBGROUPS])

    def count(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(codes, chosen)[shown]

    return pd.DataFrame(
        {
            "subgroup": [subgroup_name(name, level) for level in attribute.cat.categories[shown]],
            "stays": stays[shown],
            "before": count(before) / stays[shown],
            "after": count(after) / stays[shown],
            "gained": count(after & ~before) / weeks,
            "lost": count(before & ~after) / weeks,
        }
    )
