"""Standard columns, mappings and reading files."""
