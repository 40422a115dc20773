"""How clients come to trust a server's certificate: by a context, a file, or their variables."""

import atexit
import os
import ssl
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

from llmsim.server.certificates import Certificate, CertificateError, certificates_in, from_files, throwaway

FilePath = str | os.PathLike[str]
Tls = bool | tuple[FilePath, FilePath]
_REPLACING = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE")  # A client's roots.
_ADDING = "NODE_EXTRA_CA_CERTS"
_LITELLM = "SSL_VERIFY"  # A file, or a switch.
# A Python that was built elsewhere does not know where this system keeps its roots.
_SYSTEM_FILES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
)

# One for all Simulators of this process, so that a client that trusts one trusts the next.
_shared_throwaway = cache(throwaway)
# By process, since a fork must not remove its parent's, and by content.
_files: dict[tuple[int, str], Path] = {}
_lock = Lock()


def certificate_for(tls: Tls | Certificate) -> Certificate | None:
    match tls:
        case Certificate():
            return tls
        case bool():
            return _shared_throwaway() if tls else None
        case (str() | os.PathLike() as certificate, str() | os.PathLike() as key):
            return from_files(Path(certificate), Path(key))
    raise CertificateError(f"tls is True, False, or the paths of a certificate and its key: not {tls!r:.80}")


def client_context(authority: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=authority)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The user's file may lack its root.
    return context


def trust_variables(authority: str) -> dict[str, str]:
    """They name files that have `authority`, and all that their clients trust now."""
    names = [*_REPLACING, _LITELLM] if os.path.isfile(os.environ.get(_LITELLM, "")) else _REPLACING
    files = [os.environ.get(name, "") for name in names]
    folders = os.environ.get("SSL_CERT_DIR", "").split(os.pathsep)
    replacing = _bundle(authority, _usual_roots() | _roots_at(files + folders))
    adding = _bundle(authority, _roots_at([os.environ.get(_ADDING, "")]))
    return dict.fromkeys(names, replacing) | {_ADDING: adding}


def _bundle(authority: str, roots: frozenset[str]) -> str:
    """In order, so that variables which are set already give the same file again."""
    return as_file("".join(sorted({*certificates_in(authority.encode()), *roots})))


@cache
def _usual_roots() -> frozenset[str]:
    """Those of the system, and of certifi, which httpx, requests and botocore prefer."""
    openssl, certifi = ssl.get_default_verify_paths(), find_spec("certifi")
    places = [openssl.openssl_cafile, openssl.openssl_capath, *_SYSTEM_FILES]
    if certifi is not None and certifi.origin is not None:
        places.append(str(Path(certifi.origin).with_name("cacert.pem")))
    in_store = ssl.create_default_context().get_ca_certs(binary_form=True) if os.name == "nt" else []
    return _roots_at(places).union(map(ssl.DER_cert_to_PEM_cert, in_store))


def _roots_at(places: Iterable[str]) -> frozenset[str]:
    """Of files and folders. One that cannot be read gives its client no roots either."""
    roots: frozenset[str] = frozenset()
    for place in {*places} - {""}:
        with suppress(OSError):
            roots |= _roots_in(Path(place), os.stat(place).st_mtime_ns)
    return roots


@cache
def _roots_in(place: Path, _changed: int) -> frozenset[str]:
    if place.is_dir():
        return _roots_at(str(path) for path in place.iterdir() if not os.path.isdir(path))
    return frozenset(filter(_is_sound, certificates_in(place.read_bytes()) if place.is_file() else ()))


@cache
def _is_sound(certificate: str) -> bool:
    """OpenSSL refuses a whole file for one that is damaged."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificate)
    except ssl.SSLError:
        return "TRUSTED" in certificate.partition("\n")[0]  # It reads that form only from a file.
    return True


def as_file(certificates: str) -> str:
    """The path of a file that holds them until this process ends."""
    with _lock:
        if (key := (os.getpid(), certificates)) not in _files:
            descriptor, path = tempfile.mkstemp(prefix="llmsim-", suffix=".pem")
            _files[key] = Path(path)
            with open(descriptor, "w", encoding="ascii") as file:
                file.write(certificates)
            os.chmod(path, 0o644)  # A program may run as another user.
        return str(_files[key])


@atexit.register
def remove_files() -> None:
    for key in [key for key in _files if key[0] == os.getpid()]:
        _files.pop(key).unlink(missing_ok=True)
