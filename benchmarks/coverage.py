"""How often 95% intervals hold the true risk of new stays, over repeated simulations and whole fits."""

import click
import pandas as pd

from benchmarks.known_truth import INPUTS, known_truth
from triage.inference.fitting import fit_model

SMALL_DEPARTMENT = 30
NEW_STAYS = 5000


def coverage(stays: int, seed: int) -> dict[str, float]:
    """The share of intervals that hold the truth in one simulation, by kind of stay."""
    everyone = known_truth(stays + NEW_STAYS, seed)
    fitting, new = everyone.iloc[:stays], everyone.iloc[stays:]
    model = fit_model(fitting, INPUTS, seed=seed).model

    def held(scored: pd.DataFrame) -> pd.Series:
        scores = model.predict(scored)
        return new["true_risk"].between(scores["risk_low"], scores["risk_high"])

    place = ["hospital", "department"]
    sizes = fitting.value_counts(place).reindex(pd.MultiIndex.from_frame(new[place]), fill_value=0)
    inside = held(new)
    return {
        "All stays": inside.mean(),
        f"Departments of under {SMALL_DEPARTMENT} stays": inside[sizes.to_numpy() < SMALL_DEPARTMENT].mean(),
        "A value missing": inside[new[["sodium", "lives_alone"]].isna().any(axis=1)].mean(),
        "Disposition not yet known": held(new.drop(columns="disposition")).mean(),
    }


@click.command(help=__doc__)
@click.option("--stays", default=5000, show_default=True)
@click.option("--repeats", default=30, show_default=True)
def main(stays: int, repeats: int) -> None:
    runs = 100 * pd.DataFrame([coverage(stays, seed) for seed in range(repeats)])
    print(f"{repeats} simulations of {stays:,} stays")
    print(pd.DataFrame({"held, %": runs.mean(), "standard error": runs.sem()}).round(1).to_string())


if __name__ == "__main__":
    main()
