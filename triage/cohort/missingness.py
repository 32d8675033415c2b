"""How often each input is missing, and whether that differs between subgroups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

LEAST_GAP = 0.05
LEAST_STAYS = 30


def missing_by_subgroup(
    stays: pd.DataFrame, columns: Sequence[str], attributes: pd.DataFrame
) -> pd.DataFrame:
    """A row for each column and subgroup: `stays`, `share` missing, the share among `others`, and `flagged`.

    A subgroup is flagged when its share is at least LEAST_GAP above the others' and a one-sided
    two-proportion test agrees at 5%, Bonferroni-corrected over all rows. What is missing for a patient once
    tends to be missing again, so the test counts patients, not stays.
    """
    missing = {name: stays[name].isna().to_numpy() for name in columns}
    parts = []
    for attribute in attributes:
        groups = attributes[attribute].cat
        codes, count = groups.codes.to_numpy(), len(groups.categories)
        sizes = np.bincount(codes, minlength=count)
        for name, absent in missing.items():
            if name != attribute and absent.any():
                part = {"column": name, "attribute": attribute, "subgroup": groups.categories, "stays": sizes}
                parts.append(
                    pd.DataFrame(
                        part | {"missing": np.bincount(codes[absent], minlength=count), "total": absent.sum()}
                    )
                )
    if not parts:
        return pd.DataFrame(
            columns=["column", "attribute", "subgroup", "stays", "share", "others", "flagged"]
        ).astype({"flagged": bool})
    table = pd.concat(parts, ignore_index=True)
    table = table[table["stays"].between(LEAST_STAYS, len(stays) - LEAST_STAYS)]
    rest = len(stays) - table["stays"]
    share, others = table["missing"] / table["stays"], (table["total"] - table["missing"]) / rest
    pooled = table["total"] / len(stays)
    error = np.sqrt(pooled * (1 - pooled) * (1 / table["stays"] + 1 / rest) * _stays_a_patient(stays))
    flagged = (share - others >= LEAST_GAP) & (share - others > error * ndtri(1 - 0.05 / max(len(table), 1)))
    return table.drop(columns=["missing", "total"]).assign(share=share, others=others, flagged=flagged)


def _stays_a_patient(stays: pd.DataFrame) -> float:
    """The design effect if a patient's stays were all alike: the mean number of stays of a stay's patient."""
    if "patient_id" not in stays or stays["patient_id"].isna().all():
        return 1.0
    counts = stays["patient_id"].value_counts().to_numpy(float)
    return float((counts**2).sum() / counts.sum())
