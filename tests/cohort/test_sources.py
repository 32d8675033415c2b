"""The shipped mappings, on the public files that they are for."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from triage.cohort.derive import derive_cohort
from triage.cohort.holdout import split_holdout
from triage.extract.mapping import load_mapping
from triage.extract.reading import read_extract
from triage.inference.fitting import fit_model


def cohort_from(files, mapping):
    return derive_cohort(read_extract(sorted(files), load_mapping(mapping)))


@pytest.mark.parametrize("form", ["csv", "csv.gz", "zip"])
def test_uci_diabetes(public_data, tmp_path, form):
    path = public_data / "uci-diabetes" / "diabetic_data.csv.gz"
    text = gzip.decompress(path.read_bytes())
    if form == "csv":
        (path := tmp_path / "diabetic_data.csv").write_bytes(text)
    elif form == "zip":
        with zipfile.ZipFile(path := tmp_path / "diabetes.zip", "w") as archive:
            archive.write(public_data / "uci-diabetes" / "IDs_mapping.csv", "IDS_mapping.csv")
            archive.writestr("diabetic_data.csv", text)
    cohort = cohort_from([path], "uci-diabetes")
    assert (cohort.flow.rows, cohort.flow.eligible, cohort.flow.readmitted) == (101_766, 99_343, 11_314)
    assert cohort.stays["A1Cresult"].notna().all()
    fitting, held = (part["stay_id"].astype(int) for part in split_holdout(cohort))
    assert (len(fitting), len(held)) == (79_474, 19_869)
    assert fitting.max() < held.min()


def assert_fits(cohort, fitting, held):
    model = fit_model(fitting, cohort.inputs, mapping=cohort.mapping).model
    assert model.predict(fitting)["risk"].mean() == pytest.approx(fitting["readmitted"].mean(), rel=0.15)
    assert np.isfinite(model.predict(held)[["risk", "risk_low", "risk_high"]]).all(axis=None)


def test_mimic_iv_through_to_a_fit(public_data):
    folder = public_data / "mimic-iv-demo"
    cohort = cohort_from(folder.glob("*.csv"), "mimic-iv")
    assert (cohort.flow.rows, cohort.flow.excluded["died"], cohort.flow.outcome_unknown) == (275, 15, 0)
    assert cohort.extract_end is None
    assert cohort.current.empty

    main = pd.read_csv(folder / "diagnoses_icd.csv", dtype=str).query("seq_num == '1'").set_index("hadm_id")
    read = cohort.stays.set_index("stay_id")["diagnosis_1"].str.replace(".", "")
    assert read.to_dict() == (main["icd_version"] + ":" + main["icd_code"]).to_dict()
    assert_fits(cohort, *split_holdout(cohort))


def test_cms_synpuf_through_to_a_fit(public_data):
    cohort = cohort_from((public_data / "cms-synpuf").glob("*.gz"), "cms-synpuf")
    assert (cohort.flow.rows, cohort.flow.excluded["skipped by the mapping"]) == (102_933, 92)
    assert cohort.flow.excluded["part of an episode"] > 2_600
    assert cohort.stays["hospital"].str.startswith("0").any()
    assert cohort.stays[["age", "sex", "ethnicity"]].notna().all(axis=None)
    by_year = cohort.eligible.groupby(cohort.eligible["discharged_at"].dt.year)["readmitted"].mean()
    assert by_year.tolist() == pytest.approx([0.144, 0.076, 0.041], abs=0.01)
    # A twentieth of the stays keeps this quick; they still come from over a thousand hospitals.
    assert_fits(cohort, *(part.iloc[::20] for part in split_holdout(cohort)))
