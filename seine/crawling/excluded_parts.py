"""The parts of a stored page that its owner keeps out of search, for `seine why`."""

from contextlib import suppress

from checkpoint import Catalog, fingerprint
from checkpoint.remote.object_store import StoreError
from parser import MediaKind, ParseError, media_kind_of
from parser.html.dom import Dom
from seine.errors import BadInput
from seine.folder import Folder
from seine.settings import load_settings


def excluded_parts(catalog: Catalog, folder: Folder, url: str) -> dict[str, int]:
    """How many each attribute or selector takes. Empty if the body is in a store, or cannot be read."""
    with suppress(BadInput, ParseError, StoreError):  # `why` must answer even with a faulty seine.toml
        current = catalog.page_of(fingerprint(url))
        page = current[1].page() if current and not current[1].segment.moved_to() else None
        if page and media_kind_of(page.content_type, page.url, page.body) is MediaKind.HTML:
            return Dom(page.body, page.content_type).exclusions(load_settings(folder).exclude_selectors)
    return {}
