"""A loopback server that answers as OpenSearch does, from a model in memory or from a real node behind it.

`SEINE_TEST_OPENSEARCH` names a real node. The same tests then run on both, which keeps the model true.
"""

import http.client
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

REAL_NODE = "SEINE_TEST_OPENSEARCH"


def error(status, kind, reason=""):
    return status, {"error": {"type": kind, "reason": reason}, "status": status}


def matches(query, source):
    ((kind, body),) = query.items()
    if kind == "bool":
        should = [matches(each, source) for each in body.get("should", ())]
        return all(matches(each, source) for each in body.get("filter", ())) and (any(should) or not should)
    if kind == "exists":
        return body["field"] in source
    ((field, wanted),) = body.items()
    if (value := source.get(field)) is None:
        return False
    return (
        value <= wanted["lte"] if kind == "range" else wanted in (value if type(value) is list else [value])
    )


class ModelIndex:
    def __init__(self, body):
        self.uuid, self.mappings, self.aliases = secrets.token_hex(8), body.get("mappings", {}), {}
        self.documents, self.searchable, self.is_closed = {}, {}, False

    def put(self, key, source, version=None):
        held = self.documents.get(key, (0, None))[0]
        if version is not None and version < held:
            return error(409, "version_conflict_engine_exception")
        self.documents[key] = held + 1 if version is None else version, source
        return 200, {}

    def get(self, key):
        if key not in self.documents:
            return {"_id": key, "found": False}
        version, source = self.documents[key]
        stored = {name: [source[name]] for name in ("key", "writer") if name in source}
        return {"_id": key, "found": True, "_version": version} | ({"fields": stored} if stored else {})


class Model:
    """The requests that Seine and its tests make. A search sees only what a refresh has."""

    def __init__(self):
        self.indexes, self.scripts, self._lock = {}, {}, threading.Lock()

    def __call__(self, method, target, data):
        url = urlsplit(target)
        name, *rest = url.path.strip("/").split("/")
        lines = [json.loads(line) for line in data.splitlines()] or [{}]
        with self._lock:
            if name == "_cluster":
                return 200, {"number_of_data_nodes": 1}
            if name == "_scripts":
                return self._script(method, rest[0], lines[0])
            return self._answer(method, name, rest, dict(parse_qsl(url.query)), lines)

    def _script(self, method, name, body):
        if method == "PUT":
            self.scripts[name] = body
        found = self.scripts.pop(name, None) if method == "DELETE" else self.scripts.get(name)
        return (200, found) if found else (404, {"found": False})

    def _answer(self, method, name, rest, query, lines):
        body, missing = lines[0], error(404, "index_not_found_exception")
        owner = next((key for key, each in self.indexes.items() if name in each.aliases), None)
        index = None if query.get("require_alias") and not owner else self.indexes.get(owner or name)
        match method, *rest:
            case ("PUT",):
                if index:
                    return error(400, "resource_already_exists_exception")
                self.indexes[name] = ModelIndex(body)
            case "POST", "_bulk":
                results = (
                    index.put(action["index"]["_id"], source, action["index"]["version"])
                    if index
                    else missing
                    for action, source in zip(lines[::2], lines[1::2], strict=True)
                )
                return 200, {"items": [{"index": {"status": status} | rest} for status, rest in results]}
            case "POST", "_mget":
                docs = [index.get(key) if index else {"_id": key} | missing[1] for key in body["ids"]]
                return 200, {"docs": docs}
            case _ if not index:
                return missing
            case ("GET",):
                described = {"aliases": index.aliases, "mappings": index.mappings}
                return 200, {owner or name: described | {"settings": {"index": {"uuid": index.uuid}}}}
            case ("DELETE",):
                del self.indexes[name]
            case "POST", "_close" | "_open":
                index.is_closed = rest == ["_close"]
            case "PUT", "_settings" if not index.is_closed:
                return error(400, "illegal_argument_exception")
            case "PUT", "_mapping":
                index.mappings = body
            case "PUT", "_alias", alias:
                index.aliases[alias] = body
            case "PUT", "_doc", key:
                return index.put(key, body)
            case "GET", "_doc", key:
                held = index.documents.get(key)
                return (200, {"_source": held[1]}) if held else (404, {"found": False})
            case "POST", "_refresh":
                index.searchable = dict(index.documents)
            case "POST", "_search":
                hits = [
                    {"_id": key, "_version": version, "_source": source}
                    for key, (version, source) in index.searchable.items()
                    if matches(body["query"], source)
                ]
                return 200, {"hits": {"hits": hits[: body["size"]]}}
        return 200, {"acknowledged": True}


def real_node(url):
    def answer(method, target, data):
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
        try:
            connection.request(method, target, data, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()

    return answer


class Front:
    """Each request goes to `intercept`, which may give a status and a body, or "drop" for no answer."""

    def __init__(self, backend, tls=None):
        self.backend, self.index = backend, f"seine-test-{secrets.token_hex(4)}"
        self.requests, self.logins, self.intercept = [], set(), lambda *_: None
        front = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                request = self.command, self.path, self.rfile.read(int(self.headers["Content-Length"] or 0))
                front.requests.append(request)
                front.logins.add(self.headers["Authorization"])
                if (answer := front.intercept(*request) or backend(*request)) == "drop":
                    return
                status, body = answer
                self.send_response(status)
                self.send_header("Content-Type", "text/html" if type(body) is str else "application/json")
                self.end_headers()
                self.wfile.write((body if type(body) is str else json.dumps(body)).encode())

            do_GET = do_PUT = do_POST = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.node = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http{'s' * bool(tls)}://{self.node}/{self.index}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def ask(self, method, path="", body=None):
        """A request about its index, which no test intercepts."""
        return self.backend(method, f"/{self.index}{path}", json.dumps(body).encode() if body else b"")[1]

    def pages(self):
        """What a search finds, by URL."""
        found = self.ask("POST", "/_search", {"query": {"exists": {"field": "url"}}, "size": 10_000})
        sources = [hit["_source"] for hit in found["hits"]["hits"]]
        by_url = {each["url"]: each for each in sources}
        assert len(by_url) == len(sources)
        return by_url

    def close(self):
        self.ask("DELETE")
        self.backend("DELETE", f"/_scripts/{self.index}", b"")
        self._server.shutdown()
        self._server.server_close()
