"""A web whose pages change at different rates, refreshed with `--due` on each of many simulated days."""
