"""NAME.stored: the pointer to a segment's bodies in object storage."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from checkpoint.atomic import atomic_write
from checkpoint.errors import CheckpointError
from checkpoint.remote.object_store import MissingObject, ObjectStore

VERSION = 1

#: The store's folder for segments.
PAGES = "pages"


class UnreadablePointer(CheckpointError):
    """The bodies may be sound, so this is no damage."""


@dataclass(frozen=True)
class RemotePointer:
    """Says where, and never with which keys."""

    path: Path
    url: str
    endpoint: str
    bodies_bytes: int

    @classmethod
    def read(cls, path: Path) -> "RemotePointer | None":
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields["version"]) > VERSION:
                raise CheckpointError(
                    f"{path} has format {version}, from a newer Seine; this one reads up to {VERSION}"
                )
            return cls(path, fields["store"], fields["endpoint"], fields["bodies_bytes"])
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError) as error:
            raise UnreadablePointer(f"{path} is unreadable: `seine pull` writes it again") from error

    def write(self) -> None:
        fields = {"store": self.url, "endpoint": self.endpoint, "bodies_bytes": self.bodies_bytes}
        with atomic_write(self.path) as file:
            file.write(json.dumps({"version": VERSION, **fields}).encode() + b"\n")

    def store(self) -> ObjectStore:
        return ObjectStore.at(self.url, self.path.parent.parent, self.endpoint)

    def open_bodies(self) -> BinaryIO:
        try:
            return self.store().open(object_name(self.path.with_suffix(".bodies")))
        except MissingObject as error:
            raise MissingObject(
                f"{error}: if another copy of the crawl was compacted, run `seine pull`; "
                f"if the object is lost, delete {self.path} and crawl again"
            ) from error

    def delete_with_objects(self) -> None:
        store = self.store()
        for suffix in (".log", ".bodies"):
            store.delete(object_name(self.path.with_suffix(suffix)))
        self.path.unlink()


def object_name(path: Path) -> str:
    """What a segment's file is called in a store."""
    return f"{PAGES}/{path.name}"
