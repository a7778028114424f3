"""The settings of object storage and the SQL mirror."""

from typing import Annotated

from seine.settings.fields import Fields, OrNone


class StorageFields(Fields):
    store: Annotated[str | None, OrNone] = None  # s3://BUCKET/PREFIX or file:///FOLDER
    sql: Annotated[str | None, OrNone] = None  # a database URL; every index update brings it up to date
