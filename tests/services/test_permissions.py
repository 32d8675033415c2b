"""Every role against every service, and no way to stored data but a service."""

import ast
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

import triage.services
from triage.errors import Refused
from triage.roles import Role
from triage.services.guard import Caller
from triage.store import audit

ROOT = Path(__file__).parents[2]
EVERY_ROLE = "clinician lead analyst auditor admin"

# Who may call, and the actions that they may call. A new service fails until it has a place here.
TABLE = {
    f"visitor {EVERY_ROLE}": """sign_in.password sign_in.demo sign_in.provider invitation.open
        invitation.accept""",
    EVERY_ROLE: "sign_in.end password.change notices.view",
    "clinician": """worklist.view patient.view patient.history patient.letter patient.what_if patient.search
        decision.record decision.progress""",
    "clinician lead": "appeal.lodge appeal.review appeal.decide appeal.find_stay",
    "clinician lead auditor": "appeal.view",
    "lead": "policy.adopt",
    "lead analyst": "model.approve model.retire model.roll_back alert.acknowledge",
    "lead auditor": "decision.search decision.view",
    "lead analyst auditor": """policy.view model.list model.view model.compare model.evaluate job.list
        job.found_interrupted fairness.view fairness.decisions fairness.export monitoring.view alert.raise
        report.export recommendations.suspend recommendations.resume""",
    "analyst": """data.upload data.preview data.check data.import data.withdraw data.corrections
        fit.check fit.choices fit.start
        fit.read_stays model.fit model.export model.sensitivity model.propose_recalibration model.recalibrate
        sensitivity.start sensitivity.read_stays job.cancel job.fail stays.score held_out.export""",
    "analyst auditor": "data.view data.imports model.sign_off",
    "auditor": "audit.read audit.search audit.export audit.verify",
    "admin": "account.list account.add account.change password.reset",
    "": """server.start workspace.backup workspace.restore partitions.start_fit partitions.fit
        partitions.score results.refresh""",
}


def services():
    modules = [
        import_module(f"triage.services.{m.name}") for m in pkgutil.iter_modules(triage.services.__path__)
    ]
    return {value for module in modules for value in vars(module).values() if hasattr(value, "rule")}


def gets_in(use_case, caller):
    """No service takes this argument, so one that is let in stops at once with a TypeError."""
    try:
        use_case(caller, no_such_argument=True)
    except Refused:
        return False
    except TypeError:
        return True


def test_every_role_against_every_service(workspace, signed_in):
    callers = {"visitor": Caller(workspace)} | {role: signed_in(workspace, role) for role in Role}
    allowed = {action: set(who.split()) for who, actions in TABLE.items() for action in actions.split()}
    refused, wrong = set(), {}
    for use_case in services():
        action = use_case.rule.action
        admitted = {name for name, caller in callers.items() if gets_in(use_case, caller)}
        if admitted != allowed.get(action):
            wrong[f"{action} ({use_case.__name__})"] = sorted(map(str, admitted))
        refused |= {(action, "(not signed in)" if n == "visitor" else n) for n in callers.keys() - admitted}
    assert wrong == {}
    assert allowed.keys() == {use_case.rule.action for use_case in services()}
    with workspace.transaction() as db:
        logged = audit.entries(db, audit.Search(outcome="refused"), limit=10_000)
    assert {(entry["action"], entry["actor"]) for entry in logged} == refused


def unguarded(source):
    """Where code opens the database for itself. Otherwise a connection comes only from the guard's `Call`."""
    found = []
    for function in ast.walk(ast.parse(source)):
        wrapped = isinstance(function, ast.FunctionDef) and any(
            ast.unparse(decorator).startswith("service(") for decorator in function.decorator_list
        )
        if isinstance(function, ast.Module):
            found = [
                node
                for node in ast.walk(function)
                if (isinstance(node, ast.Attribute) and node.attr in ("transaction", "engine", "__wrapped__"))
                or (isinstance(node, ast.Call) and ast.unparse(node.func) == "Call")
            ]
        elif wrapped:
            found = [node for node in found if node not in set(ast.walk(function))]
    return [ast.unparse(node) for node in found]


def test_nothing_reaches_the_database_except_inside_a_service():
    folders = ("pages", "triage/web", "triage/cli", "triage/services")
    paths = [path for folder in folders for path in (ROOT / folder).glob("*.py") if path.name != "guard.py"]
    found = {path.name: uses for path in paths if (uses := unguarded(path.read_text()))}
    assert found == {
        "demo.py": ["workspace.engine"],  # closes it, before renaming the folder
        "jobs.py": ["workspace.transaction"],  # a running job asks whether it has been cancelled
        "refresh.py": ["caller.workspace.transaction"],  # a server asks which versions are in use
    }


@pytest.mark.parametrize("folder", ["pages", "triage/web"])
def test_pages_use_no_store_and_no_download_that_skips_the_guard(folder):
    banned = ("triage.store", "workspace.files", "workspace.cache", "st.download_button", "st.cache_data")
    found = [(path.name, b) for path in (ROOT / folder).glob("*.py") for b in banned if b in path.read_text()]
    assert found == []
