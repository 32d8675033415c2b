"""How much Triage will read. Each limit is above what a hospital network brings, and is checked early."""

FILE_BYTES = 1_000_000_000
UNPACKED_BYTES = 2_000_000_000
TABLES = 200
COLUMNS = 2_000
PREDICTORS = 300
LEVELS = 10_000
DIAGNOSES = 50
MAPPING_BYTES = 1_000_000
