"""The hook stage: `--no-keep` and the user's hooks, between a visit's parsing and its place in the log.

A link is decided when it is found, and the answer is logged with it. A URL that reached the frontier in any
other way (a seed, a revisit, a link that an earlier file decided) is decided when it is claimed. Hooks only
narrow and order what the other rules allow: each request still passes all of them.
"""

from collections import deque
from collections.abc import Callable
from typing import Protocol

from checkpoint import Outcome, UrlKind
from checkpoint.log.outcome import HAS_PAGE
from crawler.clock import Clock
from crawler.hooks.decisions import HookDecisions, without_page
from crawler.hooks.process import HookFailure, HookLoadError
from crawler.http.response import Response
from crawler.policy.crawl_state import CrawlState
from crawler.policy.scope import glob_matcher
from crawler.politeness.limiter import RequestLimiter
from crawler.processing.effects import Effects
from crawler.processing.seen_cache import SeenCache
from crawler.scheduler.consumers import Consumers
from crawler.scheduler.host_pool import HostPool
from crawler.scheduler.hosts import Host
from crawler.scheduler.priorities import PriorityOrder
from crawler.settings import CrawlSettings
from crawler.task import CrawlTask, PreviousVisit

_MAX_REPORTED_ERRORS = 5


class _Scheduler(Protocol):
    state: CrawlState
    clock: Clock
    pool: HostPool
    limiter: RequestLimiter
    consumers: Consumers

    def apply(self, host: Host, task: CrawlTask, effects: Effects) -> None: ...


class HookStage:
    """It lasts as long as a lease, since a change of the file or of the globs starts a new edition."""

    def __init__(self, scheduler: _Scheduler, settings: CrawlSettings) -> None:
        rules, file = scheduler.state.rules, settings.hooks
        if rules.hooks != (file.digest if file else ""):
            raise HookLoadError("another instance has changed --hooks: start this one with the same file")
        self._scheduler, self._stamp = scheduler, scheduler.state.hooks_stamp
        self._no_keep = glob_matcher(rules.no_keep)
        self._decisions = HookDecisions(file, settings.timeout_s) if file else None
        self.order = PriorityOrder(scheduler.pool.held) if file and "priority" in file.hooks else None
        self._unstored = SeenCache()
        self.errors: dict[str, str] = {}  # by the line of the file, the first for each

    async def admit(self, host: Host, task: CrawlTask) -> bool:
        """Whether to go on with a task now. If not, it is dealt with, or queued again for its turn."""
        if task.priority is None and task.kind == UrlKind.PAGE and self._decisions:
            await self._decide_claimed(self._decisions, host, task)
            return False
        if self.order and self.order.is_outranked(host, task):
            self.order.put_back(host, task)
            return False
        return True

    def review(
        self, host: Host, response: Response, effects: Effects, then: Callable[[Effects], None]
    ) -> None:
        """Hand a response's effects to `then`, once the hooks have had their say."""
        if not (visit := effects.visit):
            return then(effects)
        effects = effects._replace(visit=visit._replace(hooks=self._stamp))
        if visit.outcome in HAS_PAGE and self._no_keep and self._no_keep.fullmatch(visit.url):
            # Without `prior` it counts as the operator's exclusion, which is never held.
            effects = effects._replace(visit=visit._replace(hooks=self._stamp, prior=()))
            effects = without_page(effects, Outcome.NOT_KEPT, "--no-keep")
        if not self._decisions:
            return then(self._noted(effects))
        # It stops its host, as does a response that waits for a probe.
        host.queue.consumers += 1
        host.queue.awaiting_probe += 1
        self._scheduler.limiter.stay(host)
        return self._scheduler.consumers.spawn(
            self._decide_visit(self._decisions, host, response, effects, then)
        )

    async def close(self) -> None:
        if self._decisions:
            await self._decisions.process.stop()

    async def _decide_visit(
        self,
        decisions: HookDecisions,
        host: Host,
        response: Response,
        effects: Effects,
        then: Callable[[Effects], None],
    ) -> None:
        effects, priorities = await decisions.on_visit(effects, response, self._scheduler.state.seeds)
        self._scheduler.limiter.end_stay(host)
        then(self._noted(effects))
        if self.order:
            self.order.note(priorities.items())
        host.queue.consumers -= 1
        host.queue.awaiting_probe -= 1
        self._scheduler.consumers.resume(host)

    async def _decide_claimed(self, decisions: HookDecisions, host: Host, first: CrawlTask) -> None:
        """All of the host's undecided tasks at once. With priorities they go back, to be claimed in order."""
        scheduler, queue, tasks = self._scheduler, host.queue, [first]
        for _ in range(len(queue.tasks)):
            is_undecided = (task := queue.tasks.popleft()).priority is None and task.kind == UrlKind.PAGE
            (tasks if is_undecided else queue.tasks).append(task)
        seeds = {task.url for task in tasks if not task.depth or task.url in scheduler.state.seeds}
        queue.awaiting_probe += 1
        answers = await decisions.on_urls([task.url for task in tasks], seeds)
        queue.awaiting_probe -= 1
        passed, now = deque[CrawlTask](), scheduler.clock.unix_time()
        for task, answer in zip(tasks, answers, strict=True):
            if answer is None or isinstance(answer, HookFailure):
                outcome = Outcome.HOOK_ERROR if answer else Outcome.NOT_FOLLOWED
                detail = answer.text if answer else f"follow() in {decisions.file.path.name}"
                visit = task.visit(outcome, now, detail=detail, hooks=self._stamp)
                scheduler.apply(host, task, self._noted(Effects(visit)))
                continue
            task = task._replace(priority=answer)
            if "keep" in decisions.file.hooks and (page := task.previous) and page.digest:
                # This `keep` has to see a page that another one kept, however little that has changed.
                unseen = PreviousVisit(login_form=page.login_form)
                task = task if page.hooks == self._stamp else task._replace(previous=unseen)
            if self.order:
                self.order.put_back(host, task)
            else:
                passed.appendleft(task)
        queue.tasks.extendleft(passed)
        queue.is_draining = not passed
        scheduler.consumers.resume(host)

    def _noted(self, effects: Effects) -> Effects:
        visit = effects.visit
        assert visit
        if visit.retracts and visit.url in self._unstored:  # there is no page to take back
            return Effects()
        if visit.outcome in (Outcome.NOT_KEPT, Outcome.HOOK_ERROR):
            self._unstored.sift([visit.url])
        if visit.outcome is Outcome.HOOK_ERROR and len(self.errors) < _MAX_REPORTED_ERRORS:
            self.errors.setdefault(visit.detail.partition(": ")[0], f"{visit.detail} (at {visit.url})")
        return effects
