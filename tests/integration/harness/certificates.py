"""A certificate authority, a server certificate for loopback, and a client certificate."""

import subprocess
from pathlib import Path

from .process import HOST


class Certificates:
    """Paths of PEM files. The client's common name is `tidemark`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.ca, ca_key = self._issue_certificate("ca", "-addext", "keyUsage=critical,keyCertSign")
        signing_options = ["-CA", self.ca, "-CAkey", ca_key, "-addext", "basicConstraints=CA:FALSE"]
        alternative_names = f"subjectAltName=DNS:localhost,IP:{HOST}"
        self.server, self.server_key = self._issue_certificate(
            "localhost", *signing_options, "-addext", alternative_names
        )
        self.client, self.client_key = self._issue_certificate("tidemark", *signing_options)

    def _issue_certificate(self, name: str, *options: str | Path) -> tuple[Path, Path]:
        certificate, key = self.directory / f"{name}.crt", self.directory / f"{name}.key"
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
        output_options = ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key]
        subprocess.run([*command, *output_options, *options], check=True, capture_output=True)
        return certificate, key
