"""Self-signed certificates, made as docs/operations/server.md says."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Certificate:
    file: Path
    key: Path

    @property
    def flags(self):
        return ["--tls-cert", self.file, "--tls-key", self.key]

    def trust(self):
        return ssl.create_default_context(cafile=self.file)


def make_certificate(folder, names="DNS:localhost,IP:127.0.0.1"):
    made = Certificate(folder / "cert.pem", folder / "key.pem")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=sheaf"
    files = ["-addext", f"subjectAltName={names}", "-out", made.file, "-keyout", made.key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return made
