"""Certificates as a user has them, and clients that do or do not trust one."""

import ssl

import trustme

from tests.support.client import Connection, asking


def issue(folder, *names, **settings):
    """Writes ca.pem, cert.pem and key.pem, and returns the last two."""
    folder.mkdir(exist_ok=True)
    authority = trustme.CA()
    leaf = authority.issue_cert(*names or ["127.0.0.1"], **settings)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    leaf.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    leaf.private_key_pem.write_to_path(folder / "key.pem")
    return folder / "cert.pem", folder / "key.pem"


def trusting(ca_file):
    """As strict as Python 3.13's default."""
    context = ssl.create_default_context(cafile=ca_file)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context


def greet(url, context, name="localhost"):
    """Shake hands with a server that is expected to be `name`."""
    with Connection(url) as connection:
        context.wrap_socket(connection.socket, server_hostname=name).close()


def answer(url, context):
    with Connection(url, context=context) as connection:
        return connection.send(*asking(stream=False)).read().json["choices"][0]["message"]["content"]
