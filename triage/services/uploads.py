"""An extract uploaded in the browser: examined, then previewed. It is held in memory until imported."""

import hashlib
from dataclasses import dataclass

from triage.errors import TriageError
from triage.extract.columns import header_key
from triage.extract.files import tables_in
from triage.extract.mapping import Mapping, mapping_from
from triage.extract.proposal import Profile, fits, profiles, propose_mapping
from triage.extract.reading import extract_from
from triage.extract.tables import Table
from triage.services.guard import Call, service
from triage.services.imports import Prepared, last_mapping, prepare, refuse_in_demo
from triage.services.permissions import Permission

PREVIEW_ROWS = 12


@dataclass(frozen=True)
class Upload:
    """`origin` says where the mapping came from, in words that finish "This mapping is ..."."""

    tables: list[Table]
    sources: list[dict[str, str]]
    profiles: list[Profile]
    mapping: Mapping
    origin: str


@service(Permission.IMPORT, "data.upload", every_time=True)
def examine(call: Call, *, files: list[tuple[str, bytes]]) -> Upload:
    """A TOML file among them is taken as the mapping. Else the last import's, if it fits, or a proposal."""
    refuse_in_demo(call)
    call.note(files=[name for name, _ in files])
    given = [mapping_from(name, content) for name, content in files if name.lower().endswith(".toml")]
    files = [(name, content) for name, content in files if not name.lower().endswith(".toml")]
    if not files or len(given) > 1:
        raise TriageError("Add the extract's files, and at most one mapping.")
    last = last_mapping(call)
    known = given[0] if given else last or Mapping()
    tables = tables_in(files, known)
    found = profiles(tables, known)
    if given:
        mapping, origin = known, "the one you uploaded"
    elif last and fits(last, found):
        mapping, origin = last, "the last import's"
    else:
        mapping, origin = propose_mapping(found), "proposed from the headers and values"
    sources = [{"name": name, "sha256": hashlib.sha256(content).hexdigest()} for name, content in files]
    return Upload(tables, sources, found, mapping, origin)


@service(Permission.IMPORT, "data.preview", every_time=True)
def preview(call: Call, *, upload: Upload, mapping: Mapping) -> Prepared:
    """What importing would do. The first PREVIEW_ROWS patients are shown, so they go in the audit log."""
    refuse_in_demo(call)
    used = {
        header_key(mapping.header(name))
        for name in [*mapping.columns, *mapping.own_columns]
        if name != "patient_name"
    }
    for profile in upload.profiles:
        if profile.kind == "name" and header_key(profile.header) in used:
            raise TriageError(
                f"{profile.header!r} holds names, so it can only be the patient name. Remove it."
            )
    prepared = prepare(call, extract_from(upload.tables, mapping), upload.sources, inherited=False)
    shown = prepared.result.stays.head(PREVIEW_ROWS)
    call.note(patients=shown.get("patient_id", shown["stay_id"]).fillna(shown["stay_id"]))
    return prepared
