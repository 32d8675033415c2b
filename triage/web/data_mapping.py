"""A mapping as a form. It starts from the upload's mapping and keeps whatever the form does not show."""

from typing import Any

import pandas as pd
import streamlit as st

from triage.extract.columns import STANDARD, diagnosis_number, header_key, label, level_label, standard_column
from triage.extract.levels import meanings
from triage.extract.mapping import Mapping, checked_mapping
from triage.extract.proposal import Profile
from triage.services.uploads import Upload
from triage.web.text import plain

_MAIN = (
    *("stay_id", "patient_id", "admitted_at", "discharged_at", "patient_name"),
    *("hospital", "department", "admission_type", "disposition", "readmitted"),
    *("age", "birth_date", "sex", "ethnicity", "language"),
    *("deprivation", "payer", "length_of_stay", "emergency_visits", "diagnosis"),
)
_CODED = ("disposition", "admission_type", "readmitted", "sex")
_YES_NO = {"1": "Yes", "0": "No"}
_KINDS = {"code": "Diagnosis codes", "name": "Names (not shown)", "text": "Free text or ids"}


def mapping_form(upload: Upload, key: str) -> Mapping:
    """`key` differs between uploads, so that one file's choices are never applied to the next."""
    st.subheader("Check the mapping", anchor=False)
    st.caption(f"This mapping is {upload.origin}. Correct it, then preview.")
    form = _Form(upload, key)
    columns, values, inputs, settings, file = st.tabs(
        ["Columns", "Codes", "Other inputs", "Settings", "Your file"]
    )
    with columns:
        chosen = form.columns(_MAIN) | form.diagnoses()
    with settings:
        general = form.settings()
        chosen |= form.columns(tuple(name for name in STANDARD if name not in _MAIN))
    with values:
        codes = form.values(chosen)
    with inputs:
        own = form.own_columns(chosen)
    with file:
        _show_profiles(upload.profiles)

    base = upload.mapping
    used = {name for section in own.values() for names in section.values() for name in names}
    renamed = {name: header for name, header in chosen.items() if header_key(header) != name}
    renamed |= {
        name: header for name, header in base.columns.items() if name in used and name in base.own_columns
    }
    taken = [*chosen.values(), *map(base.header, used)]
    ignored = [
        header for header in form.headers if standard_column(header_key(header)) and header not in taken
    ]
    kept = {
        name: stated for name, stated in (base.values | codes).items() if stated and name in {*chosen, *used}
    }
    return checked_mapping(
        base.model_dump() | general | own | {"columns": renamed, "values": kept, "ignore": ignored}
    )


class _Form:
    def __init__(self, upload: Upload, key: str) -> None:
        self.base, self.key = upload.mapping, key
        self.profiles = {header_key(profile.header): profile for profile in upload.profiles}
        self.headers = [profile.header for profile in upload.profiles]

    def header_of(self, name: str) -> str | None:
        """The header that the starting mapping reads this column from, if the file has it."""
        key = header_key(self.base.header(name))
        claimed = {header_key(header) for header in [*self.base.columns.values(), *self.base.ignore]}
        if key not in self.profiles or (name not in self.base.columns and key in claimed):
            return None
        return self.profiles[key].header

    def columns(self, names: tuple[str, ...]) -> dict[str, str]:
        chosen = {}
        for number, name in enumerate(names):
            if number % 5 == 0:
                row = st.columns(5)
            start = self.header_of(name)
            state_key = f"{self.key} {name}"
            # With no index the box can be cleared, so its first value is set through the session.
            st.session_state.setdefault(state_key, start)
            chosen[name] = row[number % 5].selectbox(
                label(name), self.headers, index=None, key=state_key, placeholder="Not in the file"
            )
        return {name: header for name, header in chosen.items() if header}

    def diagnoses(self) -> dict[str, str]:
        names = sorted(
            filter(diagnosis_number, {*self.base.columns, *self.profiles}), key=lambda name: (len(name), name)
        )
        start = list(filter(None, map(self.header_of, names)))
        chosen = st.multiselect(
            "Diagnosis columns, the main one first",
            self.headers,
            start,
            key=f"{self.key} diagnoses",
            placeholder="None",
        )
        return {f"diagnosis_{number}": header for number, header in enumerate(chosen, 1)}

    def values(self, chosen: dict[str, str]) -> dict[str, dict[str, list[str]]]:
        st.caption(
            "Say what your codes mean. Deaths and hospice discharges are excluded, a transfer joins two "
            "stays, and an elective return is not a readmission."
        )
        stated = {}
        for name in _CODED:
            if name in chosen and (profile := self.profiles[header_key(chosen[name])]).levels:
                st.markdown(f"**{label(name)}** ({plain(profile.header)})")
                stated[name] = self._meanings(name, profile)
        return stated

    def _meanings(self, name: str, profile: Profile) -> dict[str, list[str]]:
        column, before = STANDARD[name], self.base.values.get(name, {})
        levels = [level for level in profile.levels if level not in self.base.missing]
        options = list(dict.fromkeys([*column.values, *before]))
        stated = {value: list(codes) for value, codes in before.items()}
        for number, (level, start) in enumerate(zip(levels, meanings(levels, column, before), strict=True)):
            if number % 5 == 0:
                row = st.columns(5, vertical_alignment="bottom")
            state_key = f"{self.key} {name} {profile.header} {level}"
            st.session_state.setdefault(state_key, start)
            value = row[number % 5].selectbox(
                plain(level),
                options,
                index=None,
                format_func=lambda value: _YES_NO.get(value) or level_label(name, value),
                key=state_key,
                placeholder="Keep as it is",
            )
            if value != start:
                stated = {
                    key: [code for code in codes if code.casefold() != level.casefold()]
                    for key, codes in stated.items()
                }
                if value:
                    stated.setdefault(value, []).append(level)
        return {value: codes for value, codes in stated.items() if codes}

    def own_columns(self, chosen: dict[str, str]) -> dict[str, dict[str, list[str]]]:
        st.caption(
            "Use only what is known at discharge: anything recorded later flatters the model and then fails."
        )
        name_of = {self.header_of(name): name for name in self.base.own_columns}
        options = [
            profile.header
            for profile in self.profiles.values()
            if profile.kind != "name" and profile.header not in chosen.values()
        ]
        lists = {
            ("predictors", "numeric"): "Numbers to use as inputs",
            ("predictors", "category"): "Categories to use as inputs",
            ("audit", "attributes"): "Further subgroups to audit (not inputs)",
            ("audit", "scores"): "Another tool's scores to audit (not inputs)",
        }
        own: dict[str, dict[str, list[str]]] = {"predictors": {}, "audit": {}}
        for (section, kind), title in lists.items():
            start = [
                header
                for name in self.base.model_dump()[section][kind]
                if (header := self.header_of(name)) in options
            ]
            state_key = f"{self.key} {kind}"
            before = st.session_state.setdefault(state_key, start)
            if (still_free := [header for header in before if header in options]) != before:
                st.session_state[state_key] = still_free
            picked = st.multiselect(title, options, key=state_key, placeholder="None", select_all=False)
            own[section][kind] = [name_of.get(header, header) for header in picked]
        own["predictors"]["numeric"] += [name for name in self.base.predictors.numeric if name in chosen]
        return own

    def settings(self) -> dict[str, Any]:
        base, row = self.base, st.columns(5, vertical_alignment="bottom")
        orders = {
            None: "Tell from the file",
            "day-first": "Day first: 31/01",
            "month-first": "Month first: 01/31",
        }
        marks = {None: "Tell from the file", ".": "Point: 1.5", ",": "Comma: 1,5"}
        excludable = list(dict.fromkeys(["against_advice", "transfer", *base.exclude]))
        return {
            "date_order": row[0].selectbox(
                "Dates",
                orders,
                list(orders).index(base.date_order),
                orders.__getitem__,
                key=f"{self.key} order",
            ),
            "decimal": row[1].selectbox(
                "Decimal mark",
                marks,
                list(marks).index(base.decimal),
                marks.__getitem__,
                key=f"{self.key} mark",
            ),
            "extract_end": row[2].date_input(
                "Last day covered",
                base.extract_end,
                min_value="1980-01-01",
                help="Leave it empty to use the latest date in the file.",
                key=f"{self.key} end",
            ),
            "missing": row[3].multiselect(
                "Text that means not recorded",
                base.missing,
                base.missing,
                accept_new_options=True,
                placeholder="Type it",
                key=f"{self.key} missing",
            ),
            "exclude": row[4].multiselect(
                "Also exclude discharges to",
                excludable,
                base.exclude,
                lambda value: level_label("disposition", value),
                placeholder="Nothing more",
                key=f"{self.key} exclude",
            ),
        }


def _show_profiles(profiles: list[Profile]) -> None:
    rows = [
        {
            "Table": profile.table,
            "Column": profile.header,
            "Looks like": _KINDS.get(profile.kind, profile.kind.capitalize()),
            "Filled": f"{profile.filled:.0%}",
            "Examples": ", ".join(profile.examples),
        }
        for profile in profiles
    ]
    st.dataframe(pd.DataFrame(rows), hide_index=True)
