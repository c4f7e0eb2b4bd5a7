"""Alembic migrations. A released one never changes.

To add one, put a file in `versions/`, raise `schema.REVISION`, and write `sqlite/new_database.sql` again with
`RETINUE_TEST_UPDATE=1 make test-quick ARGS="-k new_file"`.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Bring the database up to date inside the connection's transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, revision)
