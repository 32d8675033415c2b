"""Model versions, what was decided about them, and the jobs that fit them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("approver", sa.Text),
        sa.Column("approved_at", sa.DateTime),
        sa.Column("parent", sa.Integer, sa.ForeignKey("models.id")),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("data_version", sa.Text, nullable=False),
        sa.Column("mapping", sa.JSON, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("libraries", sa.JSON, nullable=False),
        sa.Column("diagnostics", sa.JSON, nullable=False),
        sa.Column("fitting_count", sa.Integer, nullable=False),
        sa.Column("held_out_count", sa.Integer, nullable=False),
        sa.Column("model_file", sa.Text, nullable=False),
        sa.Column("fitting_file", sa.Text, nullable=False),
        sa.Column("held_out_file", sa.Text, nullable=False),
        sa.Column("posterior_file", sa.Text),
        sa.Column("sensitivity_file", sa.Text),
    )
    live = sa.text("state = 'approved'")
    op.create_index(
        "models_one_approved", "models", ["state"], unique=True, sqlite_where=live, postgresql_where=live
    )
    op.create_table(
        "model_events",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("model", sa.Integer, sa.ForeignKey("models.id")),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("next_review", sa.Date),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("model", sa.Integer, sa.ForeignKey("models.id")),
        sa.Column("message", sa.Text, nullable=False),
    )
