"""The user's `follow`, `priority` and `keep`, in a process of their own beside each worker.

`process.py` is the worker's end and `program.py` the other. `scheduler/hook_stage.py` decides what to ask.
"""
