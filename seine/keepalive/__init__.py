"""Process supervision: cron restarts supervisor, supervisor the driver, and the driver its workers.

`desired_jobs.py` records what should run, `control.py` makes it so, and supervisor executes `jobs.py`.
cron alone runs the other two things: `schedule.py` and `shared_redis.py`.
The names here are cheap to import, for `seine status`.
"""

from seine.keepalive.desired_jobs import kept_jobs
from seine.keepalive.supervisor import supervisor_pid

__all__ = ["kept_jobs", "supervisor_pid"]
