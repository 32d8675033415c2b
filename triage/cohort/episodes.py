"""Episodes: a patient's stays joined into spells of unbroken care, and what came before and after each."""

import numpy as np
import pandas as pd

WINDOW_DAYS = 30
LOOKBACK_DAYS = 365
DAY = 86_400
# The end of a stay that has not ended: after any real date, yet small enough to add to.
OPEN = 200_000 * DAY
LEFT_HOSPITAL = ("home", "home_care", "facility", "against_advice", "hospice")


def link_episodes(timeline: pd.DataFrame) -> pd.DataFrame:
    """For each stay, what is true of its episode, and whether it `stands` for that episode.

    `timeline` has a row a stay: `patient` (an integer), `start` and `end` (seconds), `rank` (to break ties),
    and the flags `left`, `transfer` and `elective`. The result has `start_day`, `returned`, `last`, and the
    history known when the episode began.
    """
    stays = timeline.iloc[np.lexsort([timeline[key] for key in ("rank", "end", "start", "patient")])]
    begins = _begins_episode(stays)
    episode = np.cumsum(begins) - 1
    standing = np.lexsort([stays["end"], episode])[np.roll(begins, -1)]

    patient = stays["patient"].to_numpy()[begins]
    start = stays["start"].to_numpy()[begins] // DAY
    end = stays["end"].to_numpy()[standing] // DAY
    follows = np.diff(patient, prepend=-1) == 0
    gap = np.where(follows, start - np.roll(end, 1), LOOKBACK_DAYS)
    readmission = (gap <= WINDOW_DAYS) & ~stays["elective"].to_numpy()[begins]

    # Patients are laid end to end on one axis, so that one search finds each episode's look-back.
    offset = patient * (4 * OPEN // DAY)
    oldest = np.searchsorted(offset + end, offset + start - LOOKBACK_DAYS)
    readmissions = np.cumsum(readmission)
    episodes = pd.DataFrame(
        {
            "start_day": start,
            "returned": np.roll(readmission, -1),
            "last": ~np.roll(follows, -1),
            "earlier_stays": np.arange(len(start)) - oldest,
            "earlier_readmissions": readmissions - readmissions[oldest],
            "days_since_last": np.minimum(gap, LOOKBACK_DAYS),
        }
    )
    return (
        episodes.iloc[episode].set_axis(stays.index).assign(stands=standing[episode] == np.arange(len(stays)))
    )


def _begins_episode(stays: pd.DataFrame) -> np.ndarray:
    """Each stay is compared with the one that ends last among the patient's earlier stays."""
    patient, start, end = (stays[key].to_numpy() for key in ("patient", "start", "end"))
    ends = patient * (4 * OPEN) + end
    latest = np.maximum.accumulate(np.where(ends == np.maximum.accumulate(ends), np.arange(len(ends)), 0))
    before = np.roll(latest, 1)
    days = start // DAY - end[before] // DAY
    # Midnight means that only the day is known, so two such stays cannot be said to overlap within it.
    overlaps = (days < 0) | ((start % DAY > 0) & (start < end[before]))
    continues = (
        overlaps
        | ((days == 0) & ~stays["left"].to_numpy()[before])
        | ((days == 1) & stays["transfer"].to_numpy()[before])
    )
    return (np.diff(patient, prepend=-1) != 0) | ~continues
