"""Real REST servers that hold no model. Item N is of the kind N % 10."""

import contextlib
import json
import sqlite3
from pathlib import Path

from harness import CACHE, ROOT
from harness.certificates import authority
from harness.servers import free_port, nginx, serve

BIN = CACHE / "python-apis/bin"
ITEMS = [{"id": number, "kind": number % 10} for number in range(100)]


def start_api(name: str, directory: Path):
    """The server, for a `with`."""
    port = free_port()
    address = ["--host", "127.0.0.1", "--port", port]
    match name:
        case "api-datasette":
            with contextlib.closing(sqlite3.connect(directory / "shop.db")) as database, database:
                database.execute("create table items (id integer primary key, kind integer)")
                database.executemany("insert into items values (:id, :kind)", ITEMS)
            command = [BIN / "datasette", directory / "shop.db", "--setting", "suggest_facets", "off", *address]
        case "api-json-server":
            (directory / "shop.json").write_text(json.dumps({"items": ITEMS, "notes": [{"id": n} for n in range(10)]}))
            program = CACHE / "json-server/node_modules/json-server/lib/cli/bin.js"
            command = [CACHE / "node/bin/node", program, directory / "shop.json", *address]
        case "api-httpbin":
            command = [BIN / "flask", "--app", "httpbin:app", "run", *address]
        case "api-shop":
            command = [BIN / "uvicorn", "shop_app:app", "--app-dir", ROOT / "tests/e2e/model_servers", *address]
        case "api-https":
            certificate = authority(directory).issue("files", hosts="IP:127.0.0.1")
            return nginx(directory, f'{certificate.nginx_directives} return 200 "$uri";', listen_options="ssl")
        case _:
            raise ValueError(name)
    return serve(command, port, directory, cwd=directory)
