"""The requests and responses of the endpoints for sites, their lists and the orders about them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from seine.reports.overview import Overview
from seine.web.api.requests import Form, Url

_MAX_ROWS = 1000

_Site = Annotated[str, Field(max_length=300, examples=["example.org"])]


def _url_of(site: str) -> str:
    """Without a scheme, a name that has no dot would not be taken for a host."""
    return site if "://" in site else f"http://{site.strip()}"


class SiteForm(Form):
    site: _Site = Field(description="As the table of sites names it.")

    @property
    def url(self) -> str:
        return _url_of(self.site)


class RemoveForm(SiteForm):
    seed: Url = Field("", description="Only this seed. Without it, all of the site's.")


class RefreshForm(Form):
    model_config = ConfigDict(extra="forbid")  # a mistyped field would refresh everything

    site: _Site | None = Field(None, description="As the table of sites names it. Without it, all sites.")

    @property
    def urls(self) -> list[str]:
        return [] if self.site is None else [_url_of(self.site)]


class SitesForm(Form):
    q: _Site = Field("", description="Only sites with this in their name.")
    offset: int = Field(0, ge=0, le=1 << 31, description="Sites to skip.")
    limit: int = Field(25, ge=1, le=_MAX_ROWS, description="Sites to return.")


class WholeListForm(Form):
    list: str = Field(max_length=100, description="Its name.", examples=["errors", "outcome:gone", "broken"])
    site: _Site = Field("", description="Only this site's.")


class ListForm(WholeListForm):
    after: str = Field("", max_length=100, description="The `next` of the batch before.")
    limit: int = Field(100, ge=1, le=_MAX_ROWS, description="Rows to return.")


class DashboardPageForm(SitesForm):
    """With `list` the page shows that list, and else the overview."""

    why: Url = ""
    list: str = Field("", max_length=100)
    site: _Site = ""
    after: str = Field("", max_length=100)


class SitesAnswer(BaseModel):
    overview: Overview | None = Field(description="Null while the log is being read for the first time.")


class OrderTaken(BaseModel):
    message: str = Field(description="What happens now, for people.")
