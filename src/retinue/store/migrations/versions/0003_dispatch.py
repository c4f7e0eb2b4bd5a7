"""Alerts, investigations, incidents and the agents that work on them."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
