"""What a server proves itself with over TLS: a throwaway certificate, or the user's."""

import re
import socket
import ssl
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")


class CertificateError(ValueError):
    pass


@dataclass(frozen=True)
class Certificate:
    context: ssl.SSLContext  # The server's.
    authority: str  # What a client must trust, as PEM.
    origin: str = "https://127.0.0.1"  # Loopback, by a name that it is valid for.


def throwaway(names: Iterable[str] = ()) -> Certificate:
    """One for this machine and `names`, valid from 2000 to 3000. Its authority's key is never stored."""
    import trustme

    authority = trustme.CA(organization_name="llmsim", path_length=0)
    hosts = ["localhost", "127.0.0.1", "::1", *names]
    with suppress(ValueError):
        authority.issue_cert(socket.gethostname())
        hosts.append(socket.gethostname())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*dict.fromkeys(hosts), organization_name="llmsim").configure_cert(context)
    return Certificate(context, authority.cert_pem.bytes().decode())


def certificates_in(data: bytes) -> str:
    """As PEM, without whatever else a file has, such as a key."""
    return "".join(f"{found.decode()}\n" for found in _CERTIFICATE.findall(data))


def from_files(certificate: Path, key: Path) -> Certificate:
    """The two may be one file. Raises CertificateError."""

    def refuse_password() -> NoReturn:
        raise CertificateError(f"the key {key} is encrypted: decrypt it with `openssl pkey`")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key, refuse_password)
    return Certificate(context, certificates_in(certificate.read_bytes()))
