"""What a finished generation left undone, as its `finished` event tells the next one."""

from collections.abc import Iterable

from checkpoint import Event, Segment
from crawler.policy.crawl_state import CrawlState


def finish_of(state: CrawlState, generation: int, instance: int) -> Event | None:
    """The last time that an instance came to the end of a generation."""
    ends = (each for each in reversed(state.finishes) if each.data["number"] == generation)
    return next((each for each in ends if each.data.get("instance") == instance), None)


def drain_mark(state: CrawlState, generation: int, segments: Iterable[Segment]) -> list[int]:
    """A generation that has followed every link ends with this. New rules, a loss or more work change it."""
    return [state.rules_version, state.losses, sum(each.generation == generation for each in segments)]


def was_drained(state: CrawlState, instance: int, segments: Iterable[Segment]) -> bool:
    """Whether the earlier generations of an instance's log hold no link that is still to follow."""
    end = finish_of(state, state.generation - 1, instance)
    return end is not None and end.data["drained"] == drain_mark(state, state.generation - 1, segments)


def logged_nothing(state: CrawlState, instance: int) -> bool:
    """Whether an instance ended every generation without a segment."""
    ends = (finish_of(state, number, instance) for number in range(1, state.generation + 1))
    return all(end and _segments_at(end) == 0 for end in ends)


def _segments_at(end: Event) -> int | None:
    """An event without the count has it in its drain mark, unless a limit ended the generation."""
    count: int | None = end.data.get("segments", (end.data["drained"] or [None])[-1])
    return count


def urls_left(state: CrawlState) -> int:
    """How many the generation before this one left unfetched."""
    ends = (each.data for each in reversed(state.finishes) if each.data["number"] == state.generation - 1)
    return next((int(each.get("left", 0)) for each in ends), 0)
