"""Response headers, from the lines that libcurl hands over."""

from itertools import dropwhile


def _status(line: bytes) -> int:
    """0 for what is no status line, which libcurl hands over before it gives up."""
    code = line[6 if line.startswith(b"HTTP/2 ") else 8 :].lstrip()[:3]
    return int(code) if code.isdigit() else 0


class Headers:
    """Most responses are asked for three headers, so they are searched and never split into a table."""

    __slots__ = ("_lowered", "is_whole", "lines", "status")

    def __init__(self, received: list[bytes]) -> None:
        """The lines may start with interim responses, such as 103 Early Hints, and end with trailers."""
        self.status = _status(received[0])
        while 100 <= self.status < 200 and (rest := list(dropwhile(bytes.strip, received))[1:]):
            received = rest
            self.status = _status(received[0])
        head, blank_line, _ = b"".join(received).replace(b"\r", b"").partition(b"\n\n")
        self.is_whole = bool(blank_line)
        #: `Name: value` lines with LF between them.
        self.lines = head.partition(b"\n")[2].strip()
        self._lowered = b"\n%b\n" % self.lines.lower()

    def get(self, name: bytes) -> str:
        """The first value of a header, named in lower case; "" if there is none."""
        start = self._lowered.find(b"\n%b:" % name)
        return "" if start < 0 else self._value(start + len(name) + 1)

    def all(self, name: bytes) -> list[str]:
        values, start, key = [], -1, b"\n%b:" % name
        while (start := self._lowered.find(key, start + 1)) >= 0:
            values.append(self._value(start + len(name) + 1))
        return values

    def _value(self, start: int) -> str:
        end = self._lowered.find(b"\n", start) - 1
        return self.lines[start:end].strip().decode(errors="surrogateescape")
