"""The settings of the indexer."""

from seine.settings.fields import Fields


class IndexFields(Fields):
    pass
