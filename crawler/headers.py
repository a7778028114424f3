"""The headers of a response, from the lines that libcurl hands over."""

from itertools import dropwhile


class Headers:
    """Most responses are asked for three headers, so they are searched and never split into a table."""

    __slots__ = ("_lowered", "lines", "status")

    def __init__(self, received: list[bytes]) -> None:
        """libcurl has checked the lines. They may start with interim responses, such as 103 Early Hints."""
        self.status = int(received[0].split()[1][:3])
        while self.status < 200 and (rest := list(dropwhile(bytes.strip, received))[1:]):
            received = rest
            self.status = int(received[0].split()[1][:3])
        #: `Name: value` lines with LF between them.
        self.lines = b"".join(received[1:]).replace(b"\r", b"").partition(b"\n\n")[0].strip()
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
