"""How a shop's files are read."""

from alsobought.config.section import Section


class InputConfig(Section):
    pass
