"""The commands, a module for each group. Heavy imports stay inside the commands, so `--help` is quick."""
