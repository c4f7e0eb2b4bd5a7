"""Count the tokens that a day's cost leaves out."""

from alembic import op
from sqlalchemy import BigInteger, Column

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("spending", Column("unpriced_tokens", BigInteger, nullable=False, server_default="0"))
    # A row that has a cost doesn't say whether all its replies had one.
    op.execute("UPDATE spending SET unpriced_tokens = input_tokens + output_tokens WHERE cost IS NULL")
