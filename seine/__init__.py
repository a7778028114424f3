"""The composition root: settings, commands, the Python API, process control and the web server."""
