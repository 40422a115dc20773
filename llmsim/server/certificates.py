"""What a server proves itself with over TLS: a throwaway certificate, or the user's."""

import os
import re
import socket
import ssl
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    import trustme
    from cryptography import x509

_CERTIFICATE = re.compile(
    rb"-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----\s[A-Za-z0-9+/=\s]+-----END \1-----", re.ASCII
)
_HOST_NAME = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*", re.ASCII)
_ORGANIZATION = "llmsim throwaway"
_MISMATCHES = ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
_OPEN_FILES = Path("/proc/self/fd")


class CertificateError(ValueError):
    pass


@dataclass(frozen=True)
class Certificate:
    context: ssl.SSLContext  # The server's.
    authority: str  # What a client must trust, as PEM.
    origin: str = "https://127.0.0.1"  # Loopback, by a name that it is valid for.


def throwaway(names: Iterable[str] = (), host: str = "") -> Certificate:
    """One that is valid from 2000 to 3000, for this machine, the `host` that it listens on, and `names`.

    Its authority's key is never stored. Raises CertificateError for a bad one of `names`.
    """
    import trustme

    subjects = [*map(_subject, ["localhost", "127.0.0.1", "::1", *names])]
    for name in (socket.gethostname(), host):
        with suppress(CertificateError):
            subjects.append(_subject(name))
    authority = trustme.CA(organization_name=_ORGANIZATION, path_length=0)
    leaf = _issue(authority, [*dict.fromkeys(subjects)])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if hasattr(os, "memfd_create") and _OPEN_FILES.is_dir():  # A read-only container has no temporary files.
        with open(os.memfd_create("llmsim"), "wb", buffering=0) as file:
            file.write(leaf.bytes())
            context.load_cert_chain(_OPEN_FILES / str(file.fileno()))
    else:
        with leaf.tempfile() as path:
            context.load_cert_chain(path)
    return Certificate(context, authority.cert_pem.bytes().decode())


def _subject(name: str) -> "x509.GeneralName":
    from cryptography import x509

    with suppress(ValueError):
        return x509.IPAddress(ip_address(name))
    with suppress(UnicodeError):
        if _HOST_NAME.fullmatch(encoded := name.encode("idna").decode()):
            return x509.DNSName(encoded)
    raise CertificateError(f"{name!r:.80} is no host name or IP address: give one with no scheme or port")


def _issue(authority: "trustme.CA", subjects: "list[x509.GeneralName]") -> "trustme.Blob":
    """A key and its certificate. trustme refuses a name with an underscore, so the names are put in here."""
    import trustme
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

    leaf = authority.issue_cert("localhost", organization_name=_ORGANIZATION)
    draft = x509.load_pem_x509_certificate(leaf.cert_chain_pems[0].bytes())
    builder = x509.CertificateBuilder(draft.issuer, draft.subject, draft.public_key(), draft.serial_number)
    builder = builder.not_valid_before(draft.not_valid_before_utc).not_valid_after(draft.not_valid_after_utc)
    for extension in draft.extensions:
        if not isinstance(extension.value, x509.SubjectAlternativeName):
            builder = builder.add_extension(extension.value, extension.critical)
    key = load_pem_private_key(authority.private_key_pem.bytes(), None)
    assert isinstance(key, EllipticCurvePrivateKey)
    signed = builder.add_extension(x509.SubjectAlternativeName(subjects), critical=False).sign(key, SHA256())
    return trustme.Blob(leaf.private_key_pem.bytes() + signed.public_bytes(Encoding.PEM))


def is_throwaway(data: bytes) -> bool:
    """Whether a file holds an authority that llmsim made, and nothing else."""
    found = certificates_in(data)
    with suppress(ValueError):
        if len(found) == 1 and found[0].encode().split() == data.split():
            return _ORGANIZATION.encode() in ssl.PEM_cert_to_DER_cert(found[0])
    return False


def certificates_in(data: bytes) -> list[str]:
    """As PEM, without whatever else a file has, such as a key."""
    return [f"{found[0].decode()}\n".replace("\r", "") for found in _CERTIFICATE.finditer(data)]


def read_certificates(path: Path) -> str:
    """Raises CertificateError."""
    if not (found := certificates_in(_read(path))):
        raise CertificateError(f"{path} holds no certificate: it must be PEM, with a line BEGIN CERTIFICATE")
    return "".join(found)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CertificateError(f"cannot read {path}: {error.strerror}") from None


def from_files(certificate: Path, key: Path) -> Certificate:
    """The two may be one file. Raises CertificateError."""

    def refuse_password() -> NoReturn:
        raise CertificateError(f"the key in {key} is encrypted: decrypt it with `openssl pkey`")

    chain, context = read_certificates(certificate), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if b"PRIVATE KEY-----" not in _read(key):
        raise CertificateError(f"{key} holds no private key: it must be PEM, with a line BEGIN PRIVATE KEY")
    try:
        context.load_cert_chain(certificate, key, refuse_password)
    except ssl.SSLError as error:
        if error.reason in _MISMATCHES:
            raise CertificateError(
                f"the key in {key} is not that of the first certificate in {certificate}"
            ) from None
        reason = (error.reason or "one is damaged").lower().replace("_", " ")
        raise CertificateError(
            f"cannot use the certificate {certificate} with the key {key}: {reason}"
        ) from None
    return Certificate(context, chain, f"https://{_loopback_name(chain)}")


def _loopback_name(chain: str) -> str:
    from cryptography import x509

    with suppress(ValueError, x509.ExtensionNotFound):
        extensions = x509.load_pem_x509_certificate(chain.encode()).extensions
        if _subject("127.0.0.1") in extensions.get_extension_for_class(x509.SubjectAlternativeName).value:
            return "127.0.0.1"
    return "localhost"
