"""A local cache in front of the seen set, with two-generation LRU eviction."""


class SeenCache:
    """A bounded set that forgets the URLs least recently met, half of its capacity at a time."""

    def __init__(self, capacity: int = 50_000) -> None:
        self._half = capacity // 2
        self._young: set[str] = set()
        self._old: set[str] = set()

    def __contains__(self, url: object) -> bool:
        return url in self._young or url in self._old

    def forget(self, urls: list[str]) -> None:
        self._young.difference_update(urls)
        self._old.difference_update(urls)

    def sift(self, urls: list[str]) -> list[str]:
        """Remember distinct `urls`, and return those that were not remembered before."""
        young, old = self._young, self._old
        fresh = [url for url in urls if url not in young and url not in old]
        young.update(urls[-self._half :])
        if len(young) >= self._half:
            self._young, self._old = set(), young
        return fresh
