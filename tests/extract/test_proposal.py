from datetime import date

from tests.extracts import as_file, messy_spreadsheet
from triage.cohort.derive import derive_cohort
from triage.cohort.simulation import simulate
from triage.extract.files import read_tables, tables_in
from triage.extract.mapping import Mapping, load_mapping
from triage.extract.proposal import profiles, propose_mapping
from triage.extract.reading import extract_from, read_extract


def profiles_of(*contents):
    files = [(f"{number}.csv", as_file(content)) for number, content in enumerate(contents)]
    return profiles(tables_in(files, Mapping()), Mapping())


def test_an_unfamiliar_spreadsheet_gives_the_outcomes_of_its_standard_twin(tmp_path):
    stays = simulate(stays=600, seed=3, end=date(2025, 6, 30))
    stays.to_csv(tmp_path / "standard.csv", index=False)
    tables = read_tables([messy_spreadsheet(tmp_path / "local.xlsx", stays)], Mapping())
    mapping = propose_mapping(profiles(tables, Mapping()))
    assert "Follow-up call" not in mapping.own_columns
    assert {"Medicines", "Na (mmol/L)"} <= set(mapping.predictors.numeric)

    corrected = mapping.values["disposition"] | {"transfer": ["OH"]}
    mapping = mapping.model_copy(update={"values": {"disposition": corrected}})
    proposed = derive_cohort(extract_from(tables, mapping)).stays
    standard = derive_cohort(read_extract([tmp_path / "standard.csv"], Mapping())).stays
    shared = standard.columns.drop("length_of_stay")
    assert proposed[shared].equals(standard[shared])


def test_tables_in_another_systems_words():
    mapping = propose_mapping(
        profiles_of(
            "PAT_ENC_CSN_ID,PAT_MRN,HOSP_ADMSN_TIME,HOSP_DISCH_TIME,Days To Next Admit\n"
            "1,7,2025-01-01,2025-01-02,9\n",
            "PAT_MRN,BirthDate,Race,Ethnicity\n7,1950-01-01,A,B\n8,1950-01-01,C,D\n",
            "PAT_ENC_CSN_ID,LINE,ICD10_CODE\n1,1,I50.9\n1,2,E11.9\n",
        )
    )
    assert mapping.columns == {
        "stay_id": "PAT_ENC_CSN_ID",
        "patient_id": "PAT_MRN",
        "admitted_at": "HOSP_ADMSN_TIME",
        "discharged_at": "HOSP_DISCH_TIME",
        "birth_date": "BirthDate",
        "diagnosis": "ICD10_CODE",
        "diagnosis_order": "LINE",
    }
    assert list(mapping.own_columns) == mapping.audit.attributes == ["Race"]


def test_names_are_never_among_the_examples_whatever_their_header():
    rows = "".join(f"{number},Smith,Person {chr(65 + number)},North\n" for number in range(20))
    found = profiles_of("stay_id,Surname,Col3,Site\n" + rows)
    assert [profile.levels + profile.examples for profile in found[1:]] == [(), (), ("North", "North")]


def test_a_known_source_is_recognised(public_data):
    tables = read_tables(sorted((public_data / "mimic-iv-demo").glob("*.csv")), Mapping())
    assert propose_mapping(profiles(tables, Mapping())) == load_mapping("mimic-iv")


def test_abbreviations_are_understood_and_ids_are_not_inputs():
    places = ["RIP", "Usual residence", "Self discharge", "Other NHS provider"]
    rows = "".join(
        f"S{n},{n:07},{places[n % 4]},{50 + n % 9},{'AB'[n % 2]},{n % 7:03},{700 + n},{120 + n % 11}\n"
        for n in range(40)
    )
    header = "Spell No,Hosp No,Disch Dest,Age on Adm,Ethnic Grp,Bed,Ticket,Hb\n"
    mapping = propose_mapping(profiles_of(header + rows))
    assert mapping.columns == {
        "stay_id": "Spell No",
        "patient_id": "Hosp No",
        "disposition": "Disch Dest",
        "age": "Age on Adm",
        "ethnicity": "Ethnic Grp",
    }
    meant = ["died", "home", "against_advice", "transfer"]
    assert mapping.values["disposition"] == {value: [code] for value, code in zip(meant, places, strict=True)}
    assert list(mapping.own_columns) == ["Hb"]
