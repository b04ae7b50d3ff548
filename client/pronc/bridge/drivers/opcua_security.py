"""A signed and encrypted OPC UA session, with the one server whose certificate the file names."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies
from asyncua.crypto.uacrypto import CertProperties
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from pronc.bridge.network import OpcuaDevice
from pronc.errors import InvalidArgumentError

T = TypeVar("T")

CERTIFICATE = {"pem": x509.load_pem_x509_certificate, "der": x509.load_der_x509_certificate}
KEY = {
    "pem": partial(serialization.load_pem_private_key, password=None),
    "der": partial(serialization.load_der_private_key, password=None),
}


class Security:
    """Reads its files at the start, so that a wrong one is named then."""

    def __init__(self, device: OpcuaDevice) -> None:
        assert device.certificate and device.key and device.server_certificate  # noqa: PT018
        self._policy = getattr(security_policies, f"SecurityPolicy{device.security}")
        self._theirs, _ = _load(device.server_certificate, "a certificate", CERTIFICATE)
        self._ours, certificate = _load(device.certificate, "a certificate", CERTIFICATE)
        self._key, key = _load(device.key, "an unencrypted private key", KEY)
        if key.public_key() != certificate.public_key():
            raise InvalidArgumentError(f"{device.key} is not the key of {device.certificate}")
        try:
            names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
            self._uri = names.value.get_values_for_type(x509.UniformResourceIdentifier)[0]
        except (x509.ExtensionNotFound, IndexError):
            raise InvalidArgumentError(
                f"{device.certificate} needs a URI in its subjectAltName, such as urn:pronc"
            ) from None

    async def apply(self, client: Client) -> None:
        client.application_uri = self._uri
        await client.set_security(
            self._policy,
            self._ours,
            self._key,
            server_certificate=self._theirs,
            mode=ua.MessageSecurityMode.SignAndEncrypt,
        )


def _load(
    path: Path, what: str, loaders: Mapping[str, Callable[[bytes], T]]
) -> tuple[CertProperties, T]:
    try:
        content = path.read_bytes()
        form = "pem" if b"-----BEGIN" in content else "der"
        return CertProperties(content, form), loaders[form](content)
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, TypeError):
        raise InvalidArgumentError(f"{path} is not {what}, in PEM or DER") from None
