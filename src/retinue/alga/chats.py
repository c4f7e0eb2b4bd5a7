"""The names of chats."""

import re

DIRECT = "alga_dm"
_INCIDENT = re.compile(r"incident_(?:inv|coord)_([0-9]{1,18})")


def coordination_chat(incident_number: int) -> str:
    return f"incident_coord_{incident_number}"


def incident_of(chat_id: str | None) -> int | None:
    match = _INCIDENT.fullmatch(chat_id or "")
    return int(match[1]) if match else None
