"""The TLS options of `serve`, `run` and `check`."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from llmsim.cli.variables import OptionOrVariable
from llmsim.server.certificates import Certificate, CertificateError, from_files, is_throwaway, throwaway

_option = partial(click.option, cls=OptionOrVariable)
_file_option = partial(_option, type=click.Path(path_type=Path, readable=False), metavar="FILE")
_OPTIONS = (
    _option(
        "--tls", is_flag=True, default=None, help="Serve https, with a certificate that is made for this run."
    ),
    _file_option("--tls-ca", help="Write the certificate that clients must trust to this file."),
    _option(
        "--tls-name",
        multiple=True,
        metavar="NAMES",
        help="More host names for the certificate, with commas between them.",
    ),
    _file_option("--tls-cert", help="Serve https with a certificate of your own."),
    _file_option("--tls-key", help="The key for --tls-cert, unless it is in the same file."),
)


@dataclass(frozen=True)
class TlsOptions:
    switch: bool | None  # Unless it is given, any other option turns TLS on.
    ca: Path | None
    names: list[str]
    cert: Path | None
    key: Path | None

    @property
    def is_on(self) -> bool:
        return any([self.ca, self.names, self.cert, self.key]) if self.switch is None else self.switch

    @property
    def words(self) -> list[str]:
        """A command line that gives the same."""
        values = {"ca": self.ca, "name": ",".join(self.names), "cert": self.cert, "key": self.key}
        words = [f"--tls-{name}={value}" for name, value in values.items() if value]
        return (words or ["--tls"]) if self.is_on else []

    def certificate(self) -> Certificate | None:
        """For a server on a free port, whose start cannot fail."""
        with self.starting() as certificate:
            return certificate

    def _make(self, host: str) -> Certificate | None:
        if not self.is_on:
            return None
        if self.key and not self.cert:
            raise click.UsageError("--tls-key needs its certificate: add --tls-cert")
        if self.cert and (self.ca or self.names):
            raise click.UsageError("--tls-ca and --tls-name are for a throwaway certificate, not --tls-cert")
        try:
            return from_files(self.cert, self.key or self.cert) if self.cert else throwaway(self.names, host)
        except CertificateError as error:
            raise click.UsageError(str(error)) from None

    @contextmanager
    def starting(self, host: str = "") -> Iterator[Certificate | None]:
        """Write --tls-ca first. If an earlier server turns out to have the port, put its file back."""
        certificate = self._make(host)
        with ExitStack() as on_failure:
            if certificate is not None and self.ca is not None:
                try:
                    path = Path(os.path.realpath(self.ca))
                    earlier = _earlier_authority(path)
                    _write_whole(path, certificate.authority.encode())
                except OSError as error:
                    raise click.UsageError(f"cannot write {self.ca}: {error.strerror}") from None
                on_failure.callback(path.unlink if earlier is None else partial(_write_whole, path, earlier))
            yield certificate
            on_failure.pop_all()


def tls_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as one argument, `tls`."""

    @wraps(command)
    def with_options(
        tls: bool | None,
        tls_ca: Path | None,
        tls_name: tuple[str, ...],
        tls_cert: Path | None,
        tls_key: Path | None,
        **others: Any,
    ) -> None:
        names = " ".join(tls_name).replace(",", " ").split()
        command(tls=TlsOptions(tls, tls_ca, names, tls_cert, tls_key), **others)

    decorated: Callable[..., None] = with_options
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _earlier_authority(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file() or ((data := path.read_bytes()) and not is_throwaway(data)):
        raise click.UsageError(
            f"--tls-ca would overwrite {path}, which is not an authority that llmsim wrote: name another file"
        )
    return data


def _write_whole(path: Path, data: bytes) -> None:
    """A client that waits for the file never finds half of it, and may be another user."""
    draft = path.with_name(f".llmsim-{os.urandom(8).hex()}")
    try:
        draft.write_bytes(data)
        draft.chmod(0o644)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        if not path.exists():
            raise
        path.write_bytes(data)  # A file that is mounted on its own cannot be replaced.
