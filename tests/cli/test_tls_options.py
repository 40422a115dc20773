"""`serve --tls` and the options around it."""

import os
import socket
import ssl
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives import serialization
from trustme import KeyType

from llmsim import RemoteSimulator
from llmsim.cli import serve
from llmsim.cli.tls import TlsOptions
from llmsim.server.certificates import throwaway
from tests.support.certificates import greet, issue, trusting
from tests.support.client import asking, fetch
from tests.support.processes import run, serving


@pytest.fixture
def refused(tmp_path, monkeypatch):
    """What `serve` says to these options. Its port is taken, so it ends even if it accepts them."""
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:

        def refused(*options):
            result = CliRunner().invoke(serve.command, ["--port", taken.getsockname()[1], *map(str, options)])
            assert isinstance(result.exception, SystemExit)
            return result.stderr

        yield refused


def test_a_throwaway_certificate_has_every_name_and_leaves_only_its_authority(tmp_path):
    env = {
        "LLMSIM_TLS_CA": "ca.pem",
        "LLMSIM_TLS_NAME": "fake_llm, *.ns.svc café.test,10.1.2.3",
        "TMPDIR": ".",
    }
    mask = os.umask(0o077)
    try:
        with serving("--host", "127.0.0.2", cwd=tmp_path, env=env) as server:
            context = trusting(tmp_path / "ca.pem")
            usual = ["localhost", "127.0.0.1", "::1", socket.gethostname(), "127.0.0.2"]
            for name in [*usual, "fake_llm", "llmsim.ns.svc", "café.test", "10.1.2.3"]:
                greet(server.url, context, name)
            with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
                greet(server.url, context, "other.test")
            assert server.url.startswith("https://127.0.0.2:")
    finally:
        os.umask(mask)
    [file] = tmp_path.iterdir()
    assert (stat.S_IMODE(file.stat().st_mode), file.read_text().count("BEGIN")) == (0o644, 1)


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="only Linux has files in memory")
def test_it_needs_no_temporary_folder(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/no/such/folder")
    assert "BEGIN CERTIFICATE" in throwaway().authority


def test_elsewhere_its_key_is_removed_at_once(monkeypatch, tmp_path):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert (throwaway().authority.count("BEGIN"), [*tmp_path.iterdir()]) == (1, [])


def test_a_switch_that_is_off_wins(tmp_path):
    with serving(cwd=tmp_path, env={"LLMSIM_TLS": "false", "LLMSIM_TLS_CA": "ca.pem"}) as server:
        assert (fetch(server.url, *asking()).status, [*tmp_path.iterdir()]) == (200, [])


def test_a_users_certificate_is_served_as_an_editor_saved_it(tmp_path):
    cert, key = issue(tmp_path)
    both = tmp_path / "both.pem"
    both.write_text(key.read_text() + cert.read_text(), "utf-8-sig", newline="\r\n")
    with serving(env={"LLMSIM_TLS_CERT": str(both)}) as server:
        for trusted in ("ca.pem", "both.pem"):
            remote = RemoteSimulator(server.url, ca_file=tmp_path / trusted)
            assert (remote.journal, "KEY" in Path(remote.ca_file).read_text()) == ([], False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tls-cert none.pem --tls-key key.pem", "cannot read none.pem: No such file"),
        ("--tls-cert cert.pem --tls-key other", "cannot read other: Is a directory"),
        ("--tls-cert key.pem --tls-key cert.pem", "key.pem holds no certificate"),
        ("--tls-cert wide.pem --tls-key key.pem", "wide.pem holds no certificate: it must be PEM"),
        ("--tls-cert cert.pem", "cert.pem holds no private key"),
        ("--tls-cert cert.pem --tls-key other/key.pem", "is not that of the first certificate in cert.pem"),
        ("--tls-cert cert.pem --tls-key rsa/key.pem", "is not that of the first certificate in cert.pem"),
        ("--tls-cert cert.pem --tls-key locked.pem", "the key in locked.pem is encrypted"),
        ("--tls-cert damaged.pem --tls-key key.pem", "cannot use the certificate damaged.pem"),
        ("--tls-key key.pem", "add --tls-cert"),
        ("--tls-cert cert.pem --tls-key key.pem --tls-ca new.pem", "are for a throwaway certificate"),
        ("--tls-name llmsim:8000", "'llmsim:8000' is no host name"),
        ("--tls-name a..b", "'a..b' is no host name"),
        ("--tls-ca none/ca.pem", "cannot write none/ca.pem: No such file"),
        *(
            (f"--tls-ca {name}", "not an authority that llmsim wrote")
            for name in ("ca.pem", "key.pem", "more.pem", "other")
        ),
    ],
)
def test_bad_options_are_refused_and_change_no_file(refused, tmp_path, options, cause):
    cert, key = issue(tmp_path)
    issue(tmp_path / "other")
    issue(tmp_path / "rsa", key_type=KeyType.RSA)
    Path("wide.pem").write_text(cert.read_text(), "utf-16")
    Path("damaged.pem").write_text(cert.read_text().replace("\nMII", "\nAAA"))
    Path("more.pem").write_text(f"# Mine\n{throwaway().authority}")
    locked = serialization.load_pem_private_key(key.read_bytes(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"x"),
    )
    Path("locked.pem").write_bytes(locked)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in refused(*options.split())
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_server_that_cannot_start_leaves_the_running_ones_authority(refused):
    assert "cannot listen" in refused("--tls-ca", "ca.pem")
    assert not Path("ca.pem").exists()
    Path("ca.pem").write_text(running := throwaway().authority)
    assert "cannot listen" in refused("--tls-ca", "ca.pem")
    assert Path("ca.pem").read_text() == running


@pytest.mark.parametrize("is_mounted", [False, True])
def test_the_authority_is_there_before_the_start_and_replaces_the_last(tmp_path, monkeypatch, is_mounted):
    def busy(*_):
        raise OSError(16, "Device or resource busy")

    file, link = tmp_path / "ca.pem", tmp_path / "link"
    file.touch()
    link.symlink_to(file)
    if is_mounted:
        monkeypatch.setattr(Path, "replace", busy)
    for _ in range(2):
        with TlsOptions(None, link, [], None, None).starting() as certificate:
            assert (file.read_text(), {*tmp_path.iterdir()}) == (certificate.authority, {file, link})


def test_a_plain_server_loads_nothing_for_tls():
    result = run("serve", "--watch", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "llmsim.cli.tls" in result.stderr
    assert [name for name in ("trustme", "cryptography") if name in result.stderr] == []
