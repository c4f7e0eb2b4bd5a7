"""One `inv_tool` command, as its op sees it."""

from dataclasses import dataclass

from retinue.dispatch.fields import Fields
from retinue.dispatch.records import Actor, Enrolled, Incident
from retinue.dispatch.threads import Chat
from retinue.dispatch.transaction import Change


@dataclass(frozen=True, slots=True)
class Command:
    change: Change
    agent: Enrolled
    chat: Chat
    """For an incident's op, the coordination chat of the incident that it names."""
    fields: Fields

    @property
    def actor(self) -> Actor:
        return self.agent.actor

    @property
    def incident(self) -> Incident:
        """Of a command in an incident's chat."""
        assert self.chat.incident
        return self.chat.incident
