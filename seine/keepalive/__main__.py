"""`python -m seine.keepalive ACTION FOLDER`: what supervisor and cron call. Users call `seine`."""

import sys

from seine.errors import BadInput, Failure
from seine.folder import Folder
from seine.keepalive.desired_jobs import Job


def _act(action: str, folder: Folder) -> int:
    match action:
        case "revive":
            from seine.keepalive.control import revive

            revive(folder)
        case "revive-redis":
            from seine.keepalive.shared_redis import revive_redis

            revive_redis(folder)
        case "refresh":
            from seine.keepalive.schedule import refresh_and_index

            refresh_and_index(folder)
        case _:
            from seine.keepalive.jobs import run_job

            return run_job(Job(action), folder)
    return 0


try:
    sys.exit(_act(sys.argv[1], Folder.find(sys.argv[2])))
except (BadInput, Failure, OSError) as error:
    sys.exit(f"seine: {error}")
