"""The settings of object storage and the SQL mirror."""

from typing import Annotated

from seine.settings.fields import Fields, OrNone


class StorageFields(Fields):
    store: Annotated[str | None, OrNone] = None  # s3://BUCKET/PREFIX or file:///FOLDER
    sql_source: Annotated[str | None, OrNone] = None  # the URL of a database that the index reads
    publish: bool = False  # whether every index update goes to the store
    sql: Annotated[str | None, OrNone] = None  # a database URL; every index update brings it up to date
