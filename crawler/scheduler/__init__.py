"""The scheduler, which alone holds and changes hosts. Start at `host_scheduler.py`."""
