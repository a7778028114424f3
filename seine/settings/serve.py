"""The settings of the web server."""

from seine.settings.fields import Fields


class ServeFields(Fields):
    pass
