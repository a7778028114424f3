"""The settings of object storage and the SQL mirror."""

from seine.settings.fields import Fields


class StorageFields(Fields):
    pass
