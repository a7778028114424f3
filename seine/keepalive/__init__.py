"""Keeping a folder's jobs running: cron revives supervisor, supervisor the driver, the driver its workers.

`plan.py` records what should run, and `control.py` makes it so. `jobs.py` is what supervisor executes.
cron alone runs the other two things: `schedule.py` and `shared_redis.py`.
The names here are cheap to import, for `seine status`.
"""

from seine.keepalive.desired_jobs import kept_jobs
from seine.keepalive.supervisor import supervisor_pid

__all__ = ["kept_jobs", "supervisor_pid"]
