"""The instance file: which of a crawl's machines this is."""

import re
from pathlib import Path
from typing import NamedTuple

from frontier import SHARDS
from seine.errors import BadInput
from seine.folder import read_text

_LINE = re.compile(
    r"""(?:export\s+)?["']?([a-z_ -]+?)["']?\s*[=:,;\s]\s*["']?(-?\d{1,9})["']?[,;]?""", re.IGNORECASE
)
_MAX_LINE_CHARS = 200


class Instance(NamedTuple):
    id: int = 0
    of: int = 1


def read_instance_file(path: Path) -> Instance:
    values: dict[str, int] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = " ".join(line.partition("#")[0].split())[:_MAX_LINE_CHARS]
        if not text or (not values and not re.search(r"=|instances?.{0,5}\d", text, re.IGNORECASE)):
            continue  # blank, or a title
        found = _LINE.fullmatch(text)
        name = re.sub(r"[_ -]", "", found[1].lower()) if found else ""
        if not found or name not in ("numinstances", "instanceid"):
            raise BadInput(
                f"{path}, line {number}: expected numInstances=N or instanceId=I, not {text[:80]!r}"
            )
        if values.setdefault(name, int(found[2])) != int(found[2]):
            raise BadInput(f"{path}, line {number}: {found[1]} is given twice")
    if len(values) < 2:
        raise BadInput(f"{path} needs both lines: numInstances=N and instanceId=I")
    instance = Instance(values["instanceid"], values["numinstances"])
    if not 1 <= instance.of <= SHARDS:
        raise BadInput(f"{path}: numInstances must be from 1 to {SHARDS}, not {instance.of}")
    if not 0 <= instance.id < instance.of:
        raise BadInput(f"{path}: instanceId must be from 0 to {instance.of - 1}, not {instance.id}")
    return instance
