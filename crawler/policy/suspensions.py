"""Suspension of barren shapes: each has a budget that barren pages spend and a yielding one refills.

A shape is suspended when its budget is gone. Its URLs are then set aside, but for samples at growing
intervals, and two yielding samples in a row revoke that. A group of shapes has a budget in the same way.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from checkpoint import ShapeVerdict
from crawler.policy.novelty import Novelty
from frontier import FULL_WEIGHT

TRIAL_SAMPLES = 2  # before a barren shape can count as harmless

_SPENT_ON_TRIALS = 2.5  # budgets of a group
_LOW_WEIGHT, _LOW_FROM = 1, 0.25  # of the budget
_SAMPLE_GAP_GROWTH = 1.25  # 35 samples among 10,000 URLs; and a page's links cannot outgrow the gaps for long
_SAMPLES_TO_REVOKE = 2
_MAX_USES = 8
_MAX_SHAPES = 20_000


@dataclass(slots=True)
class ShapeYield:
    """What the samples of a shape, or of a group of shapes, have shown."""

    weight: int = FULL_WEIGHT  # its share of the turns; 0 while it is suspended
    spent: float = 0.0
    samples: int = 0
    novelty: Novelty | None = None  # of the last sample's own text
    is_harmless: bool = False  # by its last sample, so it has no part in its groups' budgets or suspensions
    has_listed: bool = False  # these are the further pages of a list that had entries
    is_wanted: bool = False  # a barren page links here, so the next page is to be a sample
    breeding: float = 0.0  # recombined links on a page; a moving mean
    gap: float = 0.0  # URLs to set aside between samples
    skipped: int = 0
    group: str = ""  # under whose suspension some of its URLs were set aside
    good_samples: int = 0  # in a row
    uses: int = 0  # of the last sample's novelty

    def promise(self, unknown: Novelty, asks_for_sample: bool) -> Novelty:
        """What a link to this shape may bring. One good sample answers for only a few pages' links."""
        self.uses += 1
        self.is_wanted |= asks_for_sample
        is_stale = self.novelty is Novelty.NEW and self.uses > _MAX_USES
        return unknown if self.novelty is None or is_stale else self.novelty


class Suspensions:
    """Shapes are named with their host. A change of weight goes to `log`."""

    def __init__(self, log: Callable[[ShapeVerdict], None]) -> None:
        self._log = log
        self.shapes: dict[str, ShapeYield] = {}
        self.suspended: set[str] = set()

    def restore(self, suspended: Iterable[str]) -> None:
        for name in suspended:
            self.shapes[name] = ShapeYield(weight=0, spent=_SPENT_ON_TRIALS)
            self.suspended.add(name)

    def of(self, name: str) -> ShapeYield:
        if (shape := self.shapes.get(name)) is None:
            if len(self.shapes) >= _MAX_SHAPES:
                self._forget_half()
            shape = self.shapes[name] = ShapeYield()
        return shape

    def covering(self, names: Sequence[str]) -> str:
        """The first suspension that holds for a shape, which `names` gives along with its groups.

        A group's does not hold for a shape that is harmless, nor for the first few that have had no trial.
        """
        if names[0] in self.suspended:
            return names[0]
        own = self.shapes.get(names[0]) or ShapeYield()
        least_spent = _SPENT_ON_TRIALS if own.samples < TRIAL_SAMPLES else 0
        groups = (name for name in names[1:] if name in self.suspended and not own.is_harmless)
        return next((name for name in groups if self.shapes[name].spent >= least_spent), "")

    def sets_aside(self, name: str, under: str) -> bool:
        """For the next URL of a shape that is suspended `under` a name. False means that it is a sample."""
        suspension = self.shapes[under]
        if suspension.skipped >= int(suspension.gap):
            suspension.skipped, suspension.gap = 0, (suspension.gap + 0.25) * _SAMPLE_GAP_GROWTH
            return False
        suspension.skipped += 1
        if name != under:
            self.of(name).group = under
        return True

    def charge(self, host: str, name: str, cost: float, time: float) -> None:
        shape = self.of(name)
        shape.spent, shape.good_samples = shape.spent + cost, 0
        if shape.weight and shape.spent >= _LOW_FROM:
            self._weigh(host, name, _LOW_WEIGHT if shape.spent < 1 else 0, time)

    def refill(self, host: str, name: str, time: float) -> None:
        shape = self.of(name)
        shape.good_samples += 1
        if shape.good_samples >= _SAMPLES_TO_REVOKE and shape.group:
            self._revoke(host, shape.group, time)
            shape.group = ""
        if shape.weight or shape.good_samples >= _SAMPLES_TO_REVOKE:
            self._revoke(host, name, time)
        else:
            shape.skipped = int(shape.gap)  # the next URL is a sample too

    def _revoke(self, host: str, name: str, time: float) -> None:
        shape = self.of(name)
        shape.spent = shape.gap = 0.0
        self._weigh(host, name, FULL_WEIGHT, time)

    def _weigh(self, host: str, name: str, weight: int, time: float) -> None:
        shape = self.shapes[name]
        if weight != shape.weight:
            self._log(ShapeVerdict(host, name, weight, time, revokes=not shape.weight))
            shape.weight = weight
            (self.suspended.discard if weight else self.suspended.add)(name)

    def _forget_half(self) -> None:
        """Those that are furthest from suspension. A forgotten suspension stays in the frontier."""
        by_spent = sorted(self.shapes.items(), key=lambda item: item[1].spent)
        self.shapes = dict(by_spent[len(by_spent) // 2 :])
        self.suspended.intersection_update(self.shapes)
