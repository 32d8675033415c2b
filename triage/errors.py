"""The errors that a user can cause and put right."""


class TriageError(Exception):
    """A mistake in what was asked or given. The message names the cause and the remedy."""


class Refused(TriageError):
    """This person may not do this. The refusal goes into the audit log."""


class SignedOut(Refused):
    """The sign-in has ended, or never began."""
