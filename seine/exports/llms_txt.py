"""The llms.txt of a Markdown export (llmstxt.org): a title, a summary, and a list of files for each host."""

import os
import re
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

from seine.exports.output import count_files
from seine.exports.scratch import scratch_database
from seine.terminal import count, printable

LLMS_TXT = "llms.txt"
_SUMMARY = b"> The main content of each page as Markdown, exported by Seine.\n"
_ENTRY = re.compile(rb"- \[[^]]*\]\(([^)]+)\)")
_MAX_TEXT_CHARS = 300
# A description that three pages of a host share is their template's, and tells none of them apart.
_LINES = """
SELECT host, link || CASE WHEN count(*) OVER (PARTITION BY host, note) < 3 THEN note ELSE '' END
FROM entries ORDER BY host, path
"""
# Readers of the format take the first `]` for the end of a title, escaped or not.
_ESCAPES = str.maketrans({"[": "(", "]": ")"} | {each: f"\\{each}" for each in "\\`*<"})


class LlmsTxt:
    def __init__(self) -> None:
        self._database = scratch_database("CREATE TABLE entries (host TEXT, path TEXT, link TEXT, note TEXT)")

    def add(self, host: str, path: str, title: str, note: str) -> None:
        link, note = f"- [{_plain(title)}]({path})", f": {_plain(note)}" if note and note != title else ""
        self._database.execute("INSERT INTO entries VALUES (?, ?, ?, ?)", [host, path, link, note])

    def write(self, file: BinaryIO) -> None:
        hosts, first = self._database.execute(
            "SELECT count(DISTINCT host), min(host) FROM entries"
        ).fetchone()
        file.write(f"# {first if hosts == 1 else count(hosts, 'site')}\n\n".encode() + _SUMMARY)
        for host, lines in groupby(self._database.execute(_LINES), itemgetter(0)):
            file.write(f"\n## {host}\n\n".encode())
            file.writelines(f"{line}\n".encode() for _, line in lines)

    def close(self) -> None:
        self._database.close()


def lists_every_file(folder: Path) -> bool:
    """Whether the folder has an llms.txt of ours, and no file that it does not name."""
    if not (folder / LLMS_TXT).is_file():
        return False
    with (folder / LLMS_TXT).open("rb") as file:
        if _SUMMARY not in file.read(1024):
            return False
        file.seek(0)
        paths = (os.fsdecode(found[1]) for found in map(_ENTRY.match, file) if found)
        listed = sum(os.path.isfile(f"{folder}/{path}") for path in paths)
    return count_files(str(folder)) == listed + 1


def _plain(text: str) -> str:
    return printable(text[:_MAX_TEXT_CHARS]).translate(_ESCAPES)
