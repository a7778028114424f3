"""The trust store: every certificate authority in one file, which libcurl reads once for all connections."""

import os
import re
import ssl
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import certifi

PEM_CERTIFICATE = re.compile(rb"-----BEGIN [A-Z ]*CERTIFICATE-----[^-]+-----END [A-Z ]*CERTIFICATE-----")


def authorities_file(ca_file: Path | None, folder: Path, intermediates: bytes = b"") -> Path:
    """Those of OpenSSL's bundle and folder, and a site's own. A file that joins them is put in `folder`."""
    defaults = ssl.get_default_verify_paths()
    bundle = Path(defaults.cafile or certifi.where())
    extra = [ca_file.read_bytes()] if ca_file else []
    extra += filter(None, [intermediates])
    for named in filter(None, os.environ.get("SSL_CERT_DIR", defaults.openssl_capath).split(os.pathsep)):
        for path in sorted(Path(named).glob("*.[0-9]")):  # OpenSSL trusts only files named by their hash
            with suppress(OSError):
                extra.append(path.read_bytes())
    if not extra:
        return bundle
    bundled = bundle.read_bytes()
    known = set(PEM_CERTIFICATE.findall(bundled))  # the folder mostly repeats the bundle, and parsing is dear
    if not (new := [pem for pem in PEM_CERTIFICATE.findall(b"".join(extra)) if pem not in known]):
        return bundle
    joined = b"\n".join([bundled, *new, b""])
    path = folder / f"authorities-{sha256(joined).hexdigest()[:16]}.pem"
    path.touch()
    with path.open("r+b") as file:  # not truncated, as another worker may be reading the same bytes
        file.write(joined)
    return path
