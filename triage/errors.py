"""The errors that a user can cause and put right."""


class TriageError(Exception):
    """A mistake in what was asked or given. The message names the cause and the remedy."""


class FileError(TriageError):
    """The operating system would not read or write a file."""

    @classmethod
    def of(cls, error: OSError) -> "FileError":
        which = f"{error.filename}: " if error.filename else ""
        return cls(
            f"A file could not be read or written ({which}{error.strerror}). "
            "Check the path, its permissions and the free disk space, then try again."
        )


class Refused(TriageError):
    """This person may not do this. The refusal goes into the audit log."""


class SignedOut(Refused):
    """The sign-in has ended, or never began."""
