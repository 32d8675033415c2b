import pytest

from triage.errors import TriageError
from triage.extract.mapping import parse_mapping
from triage.services.imports import list_imports, store_prepared
from triage.services.uploads import examine, preview

pytestmark = pytest.mark.parametrize("database", ["sqlite"])

FILE = ("ward.csv", b"CSN,Full Name,Readmitted?\n1,Ann Example,Y\n2,Bo Example,N\n")


@pytest.fixture
def analyst(workspace, signed_in):
    return signed_in(workspace, "analyst")


def test_a_preview_stores_nothing_and_holds_no_name(analyst):
    upload = examine(analyst, files=[FILE])
    result = preview(analyst, upload=upload, mapping=upload.mapping).result
    assert upload.mapping.columns == {
        "stay_id": "CSN",
        "patient_name": "Full Name",
        "readmitted": "Readmitted?",
    }
    assert result.flow.readmitted == 1
    assert "Example" not in repr(upload.profiles) + result.stays.to_csv()
    assert list_imports(analyst) == []


def test_names_cannot_be_shown_by_mapping_them_to_another_column(analyst):
    mapping = parse_mapping(
        'columns = {stay_id = "CSN", readmitted = "Readmitted?", department = "Full Name"}'
    )
    with pytest.raises(TriageError, match="holds names"):
        preview(analyst, upload=examine(analyst, files=[FILE]), mapping=mapping)


def test_the_next_upload_starts_from_the_last_mapping_unless_one_comes_with_it(analyst):
    own = b'columns = {stay_id = "CSN", readmitted = "Readmitted?"}\ncurrent_days = 5'
    upload = examine(analyst, files=[FILE, ("ours.toml", own)])
    store_prepared(analyst, preview(analyst, upload=upload, mapping=upload.mapping))
    assert examine(analyst, files=[FILE]).mapping.current_days == 5


def test_a_preview_overtaken_by_another_import_is_not_stored(analyst):
    upload = examine(analyst, files=[FILE])
    first, second = (preview(analyst, upload=upload, mapping=upload.mapping) for _ in range(2))
    store_prepared(analyst, first)
    with pytest.raises(TriageError, match="Preview it again"):
        store_prepared(analyst, second)
