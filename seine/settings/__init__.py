"""Settings: a flag, then a `SEINE_*` variable or `.env`, then `seine.toml`, then the default.

`load.py` merges them. `seed_list.py` and `instance.py` read the files that settings name.
"""

from seine.settings.load import Settings, environment, load_settings, remember

__all__ = ["Settings", "environment", "load_settings", "remember"]
