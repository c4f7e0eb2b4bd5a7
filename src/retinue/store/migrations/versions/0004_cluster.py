"""Where a cluster has placed each session, and when each periodic job is next due."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "placements",
        Column("root_id", Text, primary_key=True),
        Column("placed_at", Double, nullable=False),
        Column("rested_seq", BigInteger),
    )
    op.create_table("jobs", Column("name", Text, primary_key=True), Column("done_at", Double, nullable=False))
