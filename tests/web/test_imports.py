"""What a server loads at its start."""

import subprocess
import sys


def test_a_server_that_only_searches_does_not_load_the_driver_or_the_redis_client():
    code = (
        "import sys, seine.cli.main, seine.web.process; print(*{'seine.driver', 'redis'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
