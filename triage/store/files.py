"""Large things that never change, such as imports and models, each named by its checksum."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from triage.errors import FileError, TriageError
from triage.whole_file import write_whole


class DamagedFile(TriageError):
    """A stored file is missing, or no longer matches its checksum."""


@dataclass(frozen=True)
class Files:
    """Put the file first, then commit the row that names it: a crash between leaves only an unused file."""

    folder: Path

    def put(self, content: bytes) -> str:
        checksum = hashlib.sha256(content).hexdigest()
        try:
            write_whole(self.folder / checksum, content)
        except OSError as error:
            raise FileError.of(error) from error
        return checksum

    def get(self, checksum: str) -> bytes:
        path = self.folder / checksum
        if path.is_file():
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == checksum:
                return content
        raise DamagedFile(
            f"The stored file {checksum[:12]} is missing or fails its checksum, so it was not used. "
            "Restore the workspace from a backup."
        )

    def paths(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9a-f]*"))
