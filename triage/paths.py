"""Where the entry point, pages and shipped data are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries them inside the package; a clone has them beside it.
APP_DIR = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
DATA_DIR = APP_DIR / "data"

# A workspace folder that holds a file of this name is a demo: its patients are simulated.
DEMO_MARKER = "simulated"
