"""The errors after which a worker joins the crawl again."""

from pathlib import Path


class LeaseLost(Exception):
    """Redis is not where this worker left it, so the worker must replay its log and lease again."""

    def __init__(self, data_lost: bool) -> None:
        super().__init__(
            "Redis has lost part of the frontier" if data_lost else "the frontier is being rebuilt"
        )
        self.data_lost = data_lost


class QueueFileLost(LeaseLost):
    """A queue file that Redis names is missing or damaged, so its edition must give way to a new one."""

    def __init__(self, path: Path) -> None:
        super().__init__(data_lost=False)
        self.edition = path.parent.name
        self.reason = f"the queue file {self.edition}/{path.name} is missing or damaged"
