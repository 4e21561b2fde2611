"""A certificate for a server on loopback."""

import datetime
from contextlib import contextmanager
from ipaddress import IPv4Address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from toolbay.upstream.net import http


def self_signed(folder, host):
    """Gives a file that holds it and its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.DNSName(host), x509.IPAddress(IPv4Address("127.0.0.1"))])
    signed = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = signed.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    file = folder / "server.pem"
    file.write_bytes(signed.public_bytes(pem) + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return str(file)


@contextmanager
def trusted_certificate(folder, host):
    """The gateway trusts it, and no other, for the length of the block."""
    file = self_signed(folder, host)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", file)
        http._tls.cache_clear()
        try:
            yield file
        finally:
            http._tls.cache_clear()
