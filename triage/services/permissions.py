"""Who may do what. The same rule hides a button and refuses the call."""

from dataclasses import dataclass
from enum import Enum

from triage.roles import Role

CLINICIAN, LEAD, ANALYST, AUDITOR, ADMIN = Role

ROLE_NAMES = {
    CLINICIAN: "Clinician",
    LEAD: "Programme lead",
    ANALYST: "Analyst",
    AUDITOR: "Auditor",
    ADMIN: "Administrator",
}


class Permission(Enum):
    """What it allows, in words that finish "Your role may not ...", and the roles that hold it."""

    ANYONE = "sign in", *Role
    SIGNED_IN = "use Triage", *Role
    VIEW_PATIENTS = "see patients", CLINICIAN
    DECIDE = "decide on support", CLINICIAN
    VIEW_APPEALS = "see appeals", CLINICIAN, LEAD, AUDITOR
    LODGE_APPEAL = "lodge an appeal", CLINICIAN, LEAD
    DECIDE_APPEAL = "decide an appeal", CLINICIAN, LEAD
    VIEW_DECISIONS = "see the record of decisions", LEAD, AUDITOR
    VIEW_POLICY = "explore the policy", LEAD, ANALYST, AUDITOR
    ADOPT_POLICY = "adopt a policy", LEAD
    VIEW_DATA = "see the imported data", ANALYST, AUDITOR
    IMPORT = "import or withdraw data", ANALYST
    VIEW_MODELS = "review models", LEAD, ANALYST, AUDITOR
    FIT = "fit or export a model", ANALYST
    SCORE = "score or export stays", ANALYST
    APPROVE = "approve or retire a model", LEAD, ANALYST
    SUSPEND = "suspend or resume recommendations", LEAD, ANALYST, AUDITOR
    SIGN_OFF = "sign off an independent review", ANALYST, AUDITOR
    VIEW_FAIRNESS = "see the fairness audit", LEAD, ANALYST, AUDITOR
    VIEW_MONITORING = "see monitoring", LEAD, ANALYST, AUDITOR
    ACKNOWLEDGE = "acknowledge an alert", LEAD, ANALYST
    REPORT = "make a review pack", LEAD, ANALYST, AUDITOR
    VIEW_AUDIT = "read the audit log", AUDITOR
    MANAGE_ACCOUNTS = "manage accounts", ADMIN
    OPERATE = ("do this: it is a command for the server's operator",)

    def __init__(self, words: str, *roles: Role) -> None:
        self.words = words
        self.roles = frozenset(roles)


@dataclass(frozen=True)
class Actor:
    """Who is acting, as the database had it when the call began."""

    name: str
    roles: frozenset[Role] = frozenset()
    hospitals: tuple[str, ...] = ()  # none means all
    is_operator: bool = False  # at the command line, with the workspace's files in reach anyway

    def may(self, permission: Permission) -> bool:
        return self.is_operator or permission is Permission.ANYONE or bool(self.roles & permission.roles)

    @property
    def sees_names(self) -> bool:
        return CLINICIAN in self.roles
