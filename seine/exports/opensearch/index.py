"""Setting the index up, and the position that each writer keeps in it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from seine.errors import BadInput, Failure
from seine.exports.opensearch.cluster import ClusterClient, Refused
from seine.terminal import log

_DEFINITION = json.loads(Path(__file__).with_name("index.json").read_text())
_TEMPLATE = Path(__file__).with_name("search.mustache").read_text()
#: Count it up with any change to the mapping or to a document's fields.
FORMAT: int = _DEFINITION["mappings"]["_meta"]["seine"]


class Position(NamedTuple):
    """How far a writer has come. It lies in the index, and so is lost with it."""

    basis: str  # of the index's UUID, and all that decides what a page's document holds
    cursor: str  # of the catalogue's feed
    owed: list[int]  # the fingerprints of pages before the cursor that could not be written


class SectionIndex:
    """Writes go through an alias, so that they fail once the index is deleted, and do not make a bare one."""

    def __init__(self, cluster: ClusterClient) -> None:
        self.cluster, self.name = cluster, cluster.address.index
        self.alias = f"{self.name}-pages"
        found = self._describe() or self._create()
        if not found["mappings"].get("properties"):
            self._adopt()
        elif (version := found["mappings"].get("_meta", {}).get("seine")) != FORMAT:
            maker = "another release of Seine" if version else "something else than Seine"
            raise BadInput(f"{cluster.address} was made by {maker}: name another index, or delete that one")
        if self.alias not in found["aliases"]:
            cluster.ask("PUT", f"/{self.name}/_alias/{self.alias}", {"filter": {"exists": {"field": "site"}}})
        self.uuid: str = found["settings"]["index"]["uuid"]
        stored = cluster.ask("GET", f"/_scripts/{self.name}", allow=[404])
        if not stored or stored["script"]["source"] != _TEMPLATE:
            cluster.ask(
                "PUT", f"/_scripts/{self.name}", {"script": {"lang": "mustache", "source": _TEMPLATE}}
            )

    def _describe(self) -> Any:
        if (answer := self.cluster.ask("GET", f"/{self.name}", allow=[404])) is None:
            return None
        if not answer or not all(isinstance(each, dict) and "mappings" in each for each in answer.values()):
            raise self.cluster.not_opensearch()
        if self.name not in answer:
            raise BadInput(f"{self.cluster.address} is an alias: name its index, {' or '.join(answer)}")
        return answer[self.name]

    def _create(self) -> Any:
        """With a shard for each data node, where this user may count them."""
        health = self.cluster.ask("GET", "/_cluster/health", allow=[403, 404]) or {}
        settings = _DEFINITION["settings"] | {"number_of_shards": health.get("number_of_data_nodes") or 1}
        try:
            self.cluster.ask("PUT", f"/{self.name}", _DEFINITION | {"settings": settings})
            log.info(f"Created {self.cluster.address}.")
        except Refused as error:
            if not error.refusal.kind:
                raise error if error.refusal.status in (401, 403) else self.cluster.not_opensearch() from None
            if error.refusal.kind != "resource_already_exists_exception":  # another instance was first
                raise
        if not (found := self._describe()):
            raise self.cluster.not_opensearch()
        return found

    def _adopt(self) -> None:
        """An index without fields is one that its user made. It takes analysers only while closed."""
        ask = self.cluster.ask
        ask("POST", f"/{self.name}/_close")
        ask("PUT", f"/{self.name}/_settings", _DEFINITION["settings"])
        ask("POST", f"/{self.name}/_open")
        ask("PUT", f"/{self.name}/_mapping", _DEFINITION["mappings"])

    def position_of(self, writer: str) -> Position | None:
        found = self.cluster.ask("GET", f"/{self.name}/_doc/writer-{writer}", allow=[404])
        return found and Position(**found["_source"]["position"])

    def save(self, writer: str, position: Position) -> None:
        found = self._describe()
        if not found or found["settings"]["index"]["uuid"] != self.uuid:
            raise Failure(
                f"{self.cluster.address} was deleted during the export: run the same command to fill it again"
            )
        path, body = f"/{self.alias}/_doc/writer-{writer}", {"position": position._asdict()}
        self.cluster.ask("PUT", path, body, require_alias="true")

    def refresh(self) -> None:
        """Make all that was written searchable."""
        self.cluster.ask("POST", f"/{self.name}/_refresh")
