"""Where notices go: `notify` and `dispatch.notify` in `config.yaml`, and a user's own channels."""
# ruff: noqa: RUF012 - pydantic copies mutable defaults

import re
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from retinue.config.sections.general import Section
from retinue.core.types.automation import NoticeEvent


def as_list(given: object) -> object:
    """One entry is short for a list of one."""
    return [] if given is None else [given] if isinstance(given, str | dict) else given


def split_names(names: object) -> object:
    """Read a list of names, or a text of them, in any letter case."""
    if isinstance(names, list | tuple):
        return [name.strip().lower() if isinstance(name, str) else name for name in names]
    return names.lower().replace(",", " ").split() if isinstance(names, str) else names


Events = Annotated[list[NoticeEvent], BeforeValidator(split_names), Field(min_length=1, max_length=20)]


class Receiver(Section):
    url: str = Field(repr=False, max_length=8192)
    """A webhook, which is sent JSON, or the address of a service. See docs/guides/automation/notices.md#addresses."""
    format: Literal["slack", "json"] | None = None
    """For a webhook. Unset, it follows from the host. Set `slack` for Mattermost and the like."""
    headers: dict[str, str] = Field(default={}, repr=False)
    """Sent to a webhook."""
    secret: str | None = Field(default=None, repr=False, min_length=1, max_length=1000)
    """Signs the JSON, as Standard Webhooks says."""

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, value: object) -> object:
        return {"url": value} if isinstance(value, str) else value

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        url = re.sub(r"^(?:mailto:)?(?=[^\s:/]+@[^\s:/]+$)", "mailto://", url.strip())  # a user's own mail address
        if not re.fullmatch(r"https?://[^\s/?#]+\S*|(?!https?:)[a-z][a-z0-9]*://\S.*", url, re.IGNORECASE):
            raise ValueError("must be a URL, such as a Slack incoming webhook's, or mailtos://USER:PASSWORD@HOST")
        return url


class ChannelSettings(Receiver):
    model_config = ConfigDict(extra="forbid")  # with `events` misspelt, it would be sent everything

    name: str = Field(default="", max_length=100)
    """What lists call it."""
    events: Events = [*get_args(NoticeEvent)]
    """What it is told of. See docs/guides/automation/notices.md#what-is-sent."""
    details: bool = False
    """Add a call's arguments, a question's text, and a run's answer or error."""
    unattended_only: bool = False
    """Leave out the chats that people have started."""
    group: bool = True
    """Past five notices in a minute, send the rest as one."""
