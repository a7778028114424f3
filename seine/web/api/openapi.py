"""The OpenAPI description, generated from the routing table."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from seine.web.api.responses import Error
from seine.web.auth.access import Authorizer, Need
from seine.web.routes import Endpoint

_JSON = "application/json"
_PATH = {
    "name": "path",
    "in": "path",
    "required": True,
    "description": "The folder's name, a slash, and the file's path in that folder.",
    "schema": {"type": "string", "minLength": 1},
}


class _Schemas:
    """Gathers the named types that schemas refer to."""

    def __init__(self) -> None:
        self.named: dict[str, Any] = {}

    def of(self, kind: Any) -> dict[str, Any]:
        schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
        self.named |= schema.pop("$defs", {})
        return schema

    def content(self, kind: Any) -> dict[str, Any]:
        return {kind: {}} if isinstance(kind, str) else {_JSON: {"schema": self.of(kind)}}


def _security(need: Need, authorizer: Authorizer) -> list[dict[str, list[str]]]:
    """The empty alternative says that some requests to this server go without the token."""
    if need is Need.NOTHING:
        return []
    is_optional = authorizer.trusts_local or (need is Need.SEARCH and not authorizer.is_private)
    return [{"token": []}, {}] if is_optional else [{"token": []}]


def _operation(route: Endpoint, authorizer: Authorizer, schemas: _Schemas) -> dict[str, Any]:
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__,
        "security": _security(route.need, authorizer),
        "responses": {
            "200": {"description": "Success.", "content": schemas.content(route.gives)},
            "4XX": {"description": "The request was refused.", "content": schemas.content(Error)},
            "503": {"description": "The index cannot be opened, or the crawl folder cannot be written."},
        },
    }
    if "{" in route.path:
        operation["parameters"] = [_PATH]
    elif route.form and route.method == "POST":
        operation["requestBody"] = {
            "required": route.form.needs_body(),
            "content": schemas.content(route.form),
        }
    elif route.form:
        form = schemas.of(route.form)
        operation["parameters"] = [
            {"name": name, "in": "query", "required": name in form.get("required", ()), "schema": schema}
            for name, schema in form["properties"].items()
        ]
    return operation


def describe(routes: Sequence[Endpoint], authorizer: Authorizer) -> dict[str, Any]:
    schemas = _Schemas()
    paths = {
        route.path.replace(":.+", ""): {route.method.lower(): _operation(route, authorizer, schemas)}
        for route in routes
    }
    token = {"type": "http", "scheme": "bearer", "description": "The server prints it when it starts."}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Seine",
            "version": version("seine"),
            "description": "Search, and steer the crawl.",
        },
        "paths": paths,
        "components": {"schemas": schemas.named, "securitySchemes": {"token": token}},
    }
