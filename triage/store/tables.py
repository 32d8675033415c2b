"""Tables kept among a workspace's files, as Parquet."""

import io

import pandas as pd

from triage.store.workspace import Workspace


def read_table(workspace: Workspace, checksum: str) -> pd.DataFrame:
    table = pd.read_parquet(io.BytesIO(workspace.files.get(checksum)))
    # Parquet forgets the type of a category with no levels.
    untyped = [name for name in table if table[name].dtype == object and table[name].isna().all()]
    return table.astype(dict.fromkeys(untyped, pd.CategoricalDtype(pd.Index([], dtype="str"))))
