"""The roles that an account can hold."""

from enum import StrEnum


class Role(StrEnum):
    CLINICIAN = "clinician"
    LEAD = "lead"
    ANALYST = "analyst"
    AUDITOR = "auditor"
    ADMIN = "admin"
