"""Features through each way in (command, Python, HTTP, MCP), on a small and a large input not tuned on.

Commands and Python programs are timed whole, on one core. A request's figure is the server's CPU time.
The parts are `sites`, `documents` (PDF, EPUB and office files) and `vectors`.
"""
