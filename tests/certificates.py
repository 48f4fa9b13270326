import subprocess

from fanboard.local.ports import HOST
from fanboard.local.postgres import PACKAGE
from fanboard.local.programs import programs_of


def certify(folder):
    """A self-signed certificate for loopback, in server.crt and server.key."""
    command = [programs_of(*PACKAGE) / "openssl", "req", "-x509", "-noenc", "-subj", "/CN=fanboard"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", "server.key", "-out", "server.crt"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "server.crt"
