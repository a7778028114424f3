"""Per-address rate limiting: virtual scheduling (GCRA), with time slots that are leased from Redis.

Redis gives out an address's slots one gap apart, first come, first served. A request needs a slot, and starts
within `SLOT_VALID_S` of it. So in any T seconds, all workers together start at most
1 + (T + SLOT_VALID_S + the time that a commit's reply takes) / gap requests to one address.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from math import ceil, inf
from typing import NamedTuple
from weakref import WeakValueDictionary

from crawler.clock import Clock
from crawler.http.routes import Route
from crawler.write_buffer import SYNC_EVERY_S
from frontier import CommitReply, CommitRequest, SlotRequest

SLOT_VALID_S = 0.5
COMMIT_MARGIN_S = 0.1  # for a commit to go and come back
BOOK_AHEAD_S = SYNC_EVERY_S + COMMIT_MARGIN_S  # so a slot comes with a commit that was due anyway

_TURN_S = 0.5  # the most of an address's time that a worker leases at once, so that workers take turns
_TIMER_SLACK_S = 0.01  # a late timer may be made up for by this much
_FULL_LINE_S = 2.0  # of requests that wait for slots; more hosts would only take the places of others
_MIN_FULL_LINE = 16
_DEFERRAL_S = 1.0, 3600.0  # shortest and longest


class Deferral(NamedTuple):
    """The host's address has enough hosts at work in this worker, so it is to come back later."""

    wait_s: float


@dataclass(eq=False, slots=True, weakref_slot=True)
class Allowance:
    """One worker's use of a server. A name may lead to any of its addresses, so a slot is taken at each."""

    addresses: tuple[str, ...]
    gap_s: float
    line: list[asyncio.Future[float]] = field(default_factory=list)  # requests that wait for a slot
    spare: list[float] = field(default_factory=list)  # slots, for sites too quick to wait for a commit
    quick: list[float] = field(default_factory=list)  # when such sites last booked
    leased_until: float = -inf
    next_at: float = -inf  # keeps this worker's requests apart, even those that are late for their slots
    deferred_until: float = -inf  # when the last of the deferred hosts comes back

    def begin(self, now: float) -> None:
        self.next_at = max(self.next_at, now - _TIMER_SLACK_S) + self.gap_s

    def deferral(self, now: float) -> Deferral | None:
        """Deferred hosts come back one a gap, which is as fast as the address could ever serve them."""
        if len(self.line) < max(_MIN_FULL_LINE, _FULL_LINE_S / self.gap_s):
            return None
        shortest_s, longest_s = _DEFERRAL_S
        self.deferred_until = min(max(self.deferred_until + self.gap_s, now + shortest_s), now + longest_s)
        return Deferral(self.deferred_until - now)

    def slots_wanted(self, now: float) -> int:
        if self.leased_until > now + BOOK_AHEAD_S:
            return 0
        self.quick = [at for at in self.quick if at > now - BOOK_AHEAD_S]
        return min(len(self.line) + len(self.quick), ceil(_TURN_S / self.gap_s))


class AddressSlots:
    """A worker's slots. They end with its lease, so none outlives a Redis that has forgotten it."""

    def __init__(self, clock: Clock, resumed: bool) -> None:
        self._now = clock.now
        self._taken_over_at = clock.now() if resumed else -inf
        self._allowances: WeakValueDictionary[tuple[tuple[str, ...], float], Allowance]
        self._allowances = WeakValueDictionary()
        self._wanting: dict[Allowance, None] = {}  # those with a line
        self._asked: list[tuple[Allowance, int]] = []  # in the commit that is under way
        self.waits: Counter[str] = Counter()  # requests that were held up, by address, since the last commit

    def allowance(self, route: Route, gap_s: float) -> Allowance:
        """A name that only the proxy can resolve stands for its address."""
        key = tuple(sorted(set(route.addresses), key=lambda each: (":" in each, each))) or (route.hostname,)
        if (allowance := self._allowances.get((key, gap_s))) is None:
            allowance = self._allowances[key, gap_s] = Allowance(key, gap_s)
            allowance.next_at = self._taken_over_at + gap_s
        return allowance

    def book(self, allowance: Allowance, ready_at: float, is_quick: bool) -> asyncio.Future[float]:
        """The time of a slot: a spare one at once, or else a new one after a commit."""
        slot: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        if is_quick:
            allowance.quick.append(self._now())
        while allowance.spare:
            if (at := allowance.spare.pop()) + SLOT_VALID_S > ready_at:
                slot.set_result(at)
                return slot
        allowance.line.append(slot)
        self._wanting[allowance] = None
        return slot

    def add_to(self, request: CommitRequest) -> None:
        now = self._now()
        self._asked = [(each, slots) for each in self._wanting if (slots := each.slots_wanted(now))]
        request.slots = [SlotRequest(each.addresses, slots, each.gap_s) for each, slots in self._asked]
        request.address_waits, self.waits = self.waits, Counter()

    def deliver(self, reply: CommitReply) -> None:
        now = self._now()
        for (allowance, count), wait_s in zip(self._asked, reply.slot_waits_s, strict=True):
            allowance.leased_until = now + wait_s + count * allowance.gap_s
            slots = [now + wait_s + number * allowance.gap_s for number in reversed(range(count))]
            served, allowance.line = allowance.line[:count], allowance.line[count:]
            for slot in served:
                if not slot.done():
                    slot.set_result(slots.pop())
            allowance.spare = slots
            if not allowance.line:
                del self._wanting[allowance]
