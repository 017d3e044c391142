"""Real servers on free loopback ports."""

import contextlib
import getpass
import json
import re
import secrets
import signal
import socket
import subprocess
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from harness import CACHE
from harness.processes import process_group, tail


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen
    log: Path

    def url(self, path="/score") -> str:
        return f"http://127.0.0.1:{self.port}{path}"

    def statuses(self) -> list[int]:
        """Those of the scoring requests in its access log."""
        return [int(status) for status in re.findall(r'"(?:PUT|POST) \S+ HTTP/1.1" (\d+)', self.log.read_text())]


def free_port() -> int:
    """Below the range that the kernel hands out, where another test could be given it while its server starts."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def call(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def _answers(server: Server, ready_path: str | None) -> bool:
    try:
        if ready_path is None:
            socket.create_connection(("127.0.0.1", server.port), timeout=5).close()
        else:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(server.url(ready_path), timeout=5).close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def serve(command, port: int, directory: Path, *, ready_path=None, env=None, cwd=None, stop_signal=signal.SIGTERM):
    """Runs a server for the length of a `with`, from when `ready_path` gives 2xx or, without one, the port is open."""
    log = directory / f"server-{port}.log"
    with process_group(command, log, env=env, cwd=cwd, stop_signal=stop_signal) as process:
        server = Server(port, process, log)
        deadline = time.monotonic() + 180
        while not _answers(server, ready_path):
            assert process.poll() is None, f"{command[0]} exited with status {process.returncode}. {tail(log)}"
            assert time.monotonic() < deadline, f"{command[0]} never became ready. {tail(log)}"
            time.sleep(0.1)
        yield server


def nginx(directory: Path, server_block: str, *, listen_options="", http_block=""):
    """nginx with one `server`, whose directives but `listen` are `server_block`. Its access log is the server's log."""
    port = free_port()
    prefix = directory / f"nginx-{port}"
    prefix.mkdir()
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (prefix / "nginx.conf").write_text(f"""
        daemon off;
        user {getpass.getuser()};
        pid nginx.pid;
        error_log stderr;
        events {{}}
        http {{
            {temporary}
            access_log {directory}/server-{port}.log;
            {http_block}
            server {{
                listen 127.0.0.1:{port} {listen_options};
                {server_block}
            }}
        }}
    """)
    return serve([CACHE / "nginx/sbin/nginx", "-p", prefix, "-e", "stderr", "-c", "nginx.conf"], port, directory)
