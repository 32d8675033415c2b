"""Where the demo lives, and having it built once."""

import subprocess
import sys
from pathlib import Path

from platformdirs import user_data_path

from triage.errors import TriageError
from triage.paths import APP_DIR, DEMO_MARKER


def demo_folder(root: Path | None) -> Path:
    root = (root or user_data_path("triage", appauthor=False) / "demo").expanduser().resolve()
    if not (root / DEMO_MARKER).exists() and root.exists() and any(root.iterdir()):
        raise TriageError(
            f"{root} holds something other than the demo. Serve a real workspace with `triage serve`, or "
            "give the demo a new folder."
        )
    return root


def built_demo(root: Path | None) -> Path:
    """The demo workspace, built first if need be: in another process, so that the server needs no PyMC."""
    root = demo_folder(root)
    if not (root / DEMO_MARKER).exists():
        command = [sys.executable, "-m", "triage.cli", "demo", "--build-only", "--workspace", str(root)]
        if subprocess.run(command, cwd=APP_DIR).returncode:
            raise TriageError("The demo could not be built, for the reason above.")
    return root
