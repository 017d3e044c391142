"""Certificates made at test time with the toolchain's openssl."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Certificate:
    file: Path
    key: Path

    def issue(self, name: str, *, hosts="DNS:localhost,IP:127.0.0.1", expired=False, password=None) -> "Certificate":
        options = ["-CA", self.file, "-CAkey", self.key, "-addext", "basicConstraints=CA:FALSE"]
        options += ["-addext", f"subjectAltName={hosts}"]
        options += ["-not_before", "20200101000000Z", "-not_after", "20200102000000Z"] if expired else []
        return _make(self.file.parent, name, options, password)

    @property
    def nginx_directives(self) -> str:
        return f"ssl_certificate {self.file}; ssl_certificate_key {self.key};"


def authority(directory: Path, name="authority") -> Certificate:
    return _make(directory, name, ["-addext", "basicConstraints=critical,CA:TRUE"], None)


def _make(directory: Path, name: str, options, password) -> Certificate:
    made = Certificate(directory / f"{name}.pem", directory / f"{name}.key")
    command = ["openssl", "req", "-x509", "-config", "/dev/null", "-newkey", "ec", "-pkeyopt", "group:P-256"]
    command += ["-subj", f"/CN={name}", "-out", made.file, "-keyout", made.key, *options]
    command += ["-passout", f"pass:{password}"] if password else ["-noenc"]
    subprocess.run(command, check=True, capture_output=True)
    return made
