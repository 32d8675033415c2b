"""The workspace: database, files and the audit chain."""
