"""The address of an index: `https://USER:PASSWORD@NODE,NODE/INDEX`. No message repeats what was typed."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from seine.errors import BadInput

DEFAULT_INDEX = "seine"
_DEFAULT_PORTS = {"http": 9200, "https": 443}
_ADDRESS = re.compile(r"(?i:(https?))://(?:([^/?#]*)@)?([^/?#@]+)(?:/([^/?#@]*)/?)?")
_NODE = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::(\d{1,5}))?", re.ASCII)
_INDEX = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")
_FORM = (
    "the address of OpenSearch should look like https://USER:PASSWORD@HOST:9200/INDEX, "
    "with a password's / ? # as %2F %3F %23"
)


@dataclass(frozen=True)
class IndexAddress:
    is_tls: bool
    nodes: tuple[tuple[str, int], ...]
    index: str
    login: str | None = field(repr=False)  # USER:PASSWORD

    @classmethod
    def parse(cls, url: str) -> "IndexAddress":
        if not (found := _ADDRESS.fullmatch(url.strip())):
            raise BadInput(_FORM)
        scheme, login, index = found[1].lower(), found[2], found[4] or DEFAULT_INDEX
        nodes = []
        for node in map(_NODE.fullmatch, found[3].split(",")):
            if not node or not 0 < (port := int(node[3] or _DEFAULT_PORTS[scheme])) < 65_536:
                raise BadInput(_FORM)
            nodes.append((node[1] or node[2], port))
        if not _INDEX.fullmatch(index):
            raise BadInput("an index's name has up to 200 small letters and digits, with . _ - between them")
        return cls(scheme == "https", tuple(nodes), index, unquote(login) if login else None)

    def __str__(self) -> str:
        nodes = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.nodes)
        return f"http{'s' * self.is_tls}://{','.join(nodes)}/{self.index}"
