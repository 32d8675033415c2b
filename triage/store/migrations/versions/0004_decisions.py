"""Policies, decisions with what became of them, and appeals."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "policies",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
    )
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("stay_id", sa.Text, nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False, index=True),
        sa.Column("hospital", sa.Text, nullable=False),
        sa.Column("choice", sa.Text, nullable=False),
        sa.Column("recommended", sa.Text, nullable=False),
        sa.Column("override", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("risk", sa.Double),
        sa.Column("model", sa.Integer, sa.ForeignKey("models.id")),
        sa.Column("policy", sa.Integer, nullable=False),
        sa.Column("rehearsal", sa.Boolean, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False, index=True),
        sa.Column("standing", sa.Boolean, nullable=False),
        sa.Column("progress", sa.Text),
        sa.Column("assessment", sa.JSON, nullable=False),
    )
    standing = sa.text("standing")
    op.create_index(
        "decisions_one_standing",
        "decisions",
        ["stay_id"],
        unique=True,
        sqlite_where=standing,
        postgresql_where=standing,
    )
    op.create_table(
        "progress_steps",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("decision", sa.Integer, sa.ForeignKey("decisions.id"), nullable=False, index=True),
        sa.Column("progress", sa.Text, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "appeals",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("stay_id", sa.Text, nullable=False, index=True),
        sa.Column("patient_id", sa.Text, nullable=False, index=True),
        sa.Column("hospital", sa.Text, nullable=False),
        sa.Column("original_decider", sa.Text),
        sa.Column("grounds", sa.Text, nullable=False),
        sa.Column("lodged_by", sa.Text, nullable=False),
        sa.Column("lodged_at", sa.DateTime, nullable=False),
        sa.Column("due", sa.Date, nullable=False),
        sa.Column("outcome", sa.Text),
        sa.Column("explanation", sa.Text),
        sa.Column("decided_by", sa.Text),
        sa.Column("decided_at", sa.DateTime),
    )
