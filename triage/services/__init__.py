"""One function a use case: permission, transaction, audit row."""
