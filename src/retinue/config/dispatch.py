"""The `dispatch` section of `config.yaml`."""

from retinue.config.sections import Section


class DispatchSettings(Section):
    pass
