"""The title that is shown for a page that has none."""

from urllib.parse import unquote

from seine.terminal import printable


def name_in(url: str) -> str:
    """The last part of a web address or of a file's path, as people read it. Any other id stays whole."""
    if url.lower().startswith(("http://", "https://", "file://", "/documents/")):
        url = unquote(url.rstrip("/").rpartition("/")[2])
    return printable(url)
