"""X.509 path building over fetched issuers. OpenSSL still validates the whole path at each handshake."""

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.utils import CryptographyDeprecationWarning
from cryptography.x509.oid import AuthorityInformationAccessOID

from crawler.http.authorities import PEM_CERTIFICATE
from parser import normalize

_MAX_CANDIDATES = 16  # in one file
_MALFORMED = (
    ValueError,
    TypeError,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)

warnings.filterwarnings("ignore", category=CryptographyDeprecationWarning, module=__name__)  # of old roots


def read_pem(data: bytes) -> list[x509.Certificate]:
    """One by one, since a bundle may hold an old root that no longer parses."""
    found = []
    for pem in PEM_CERTIFICATE.findall(data):
        with suppress(*_MALFORMED):
            found.append(x509.load_pem_x509_certificate(pem))
    return found


def read_issuers(data: bytes) -> list[x509.Certificate]:
    """RFC 5280 4.2.2.1 allows DER and PKCS #7, and some authorities serve PEM."""
    with suppress(*_MALFORMED):
        return [x509.load_der_x509_certificate(data)]
    with suppress(*_MALFORMED):
        return pkcs7.load_der_pkcs7_certificates(data)[:_MAX_CANDIDATES]
    return read_pem(data)[:_MAX_CANDIDATES]


def as_pem(certificates: Iterable[x509.Certificate]) -> bytes:
    return b"".join(each.public_bytes(Encoding.PEM) for each in certificates)


def is_issued_by(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    with suppress(InvalidSignature, *_MALFORMED):
        certificate.verify_directly_issued_by(issuer)
        return True
    return False


def intermediate_for(
    certificate: x509.Certificate, candidates: Sequence[x509.Certificate]
) -> x509.Certificate | None:
    """The authority among the candidates that signed it. Never one that OpenSSL would take for a root."""
    for each in candidates:
        with suppress(x509.ExtensionNotFound, *_MALFORMED):
            is_authority = each.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
            if is_authority and _gist(each.subject) != _gist(each.issuer) and is_issued_by(certificate, each):
                return each
    return None


def _gist(name: x509.Name) -> list[str]:
    """Equal for any two names that OpenSSL finds equal, which ignores case, spaces and the type of string."""
    return sorted(re.sub("[^0-9A-Za-z]", "", str(part.value)).lower() for part in name)


def issuer_url(certificate: x509.Certificate) -> str | None:
    """The first web address in its Authority Information Access."""
    with suppress(x509.ExtensionNotFound, *_MALFORMED):
        for each in certificate.extensions.get_extension_for_class(x509.AuthorityInformationAccess).value:
            is_issuer = each.access_method == AuthorityInformationAccessOID.CA_ISSUERS
            is_url = isinstance(each.access_location, x509.UniformResourceIdentifier)
            if is_issuer and is_url and (url := normalize(each.access_location.value)):
                return url
    return None
