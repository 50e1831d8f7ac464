import subprocess
from pathlib import Path


class Certificate:
    """A self-signed certificate for `names`, so `path` is also the authority that vouches for it."""

    def __init__(self, path: Path, names: str = "IP:127.0.0.1"):
        self.path = path
        self.key = path.with_suffix(".key")
        new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(self.key)]
        subject = ["-subj", f"/CN={path.stem}", "-addext", f"subjectAltName={names}"]
        command = ["openssl", "req", "-x509", "-days", "2", *new_key, *subject, "-out", str(path)]
        subprocess.run(command, check=True, capture_output=True)
