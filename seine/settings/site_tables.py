"""A site's table as seine.toml remembers it from Python: with a variable in place of each credential."""

import re
from typing import Any

from seine.settings.crawl import SiteFields


def remembered_table(site: str, fields: SiteFields) -> dict[str, Any]:
    """A later crawl that lacks the credential then stops, and names the variable."""

    def hidden(name: str, value: Any) -> Any:
        variable = re.sub(r"[^A-Z0-9]+", "_", f"{site.rpartition('://')[2]} {name}".upper()).strip("_")
        return {"env": f"SEINE_SECRET_{variable}"} if isinstance(value, str) else value

    table = fields.model_dump(mode="json", exclude_defaults=True)
    for name in {"username", "password"} & table.keys():
        table[name] = hidden(name, table[name])
    if "@" in table.get("proxy", ""):
        table["proxy"] = hidden("proxy", table["proxy"])
    for group in {"headers", "login_fields"} & table.keys():
        for name, value in table[group].items():
            if group == "login_fields" or SiteFields(headers={name: ""}).has_login:
                table[group][name] = hidden(name, value)
    return table
