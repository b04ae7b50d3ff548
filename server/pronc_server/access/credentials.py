"""Makes and edits the folder that `pronc serve --credentials` reads."""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from pydantic import ValidationError

from pronc_control.settings import InvalidInputError
from pronc_server.access.grants import GRANTS, Grant, digest

CERTIFICATE, KEY, TOKENS = "cert.pem", "key.pem", "tokens.json"
FIRST_GRANTS = (Grant(name="control", role="control"), Grant(name="read", role="read"))
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HOST_NAME = re.compile(r"(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}", re.IGNORECASE | re.ASCII)


def certified_hosts(hosts: Sequence[str]) -> list[str]:
    """Return these names and addresses, and those by which this machine knows itself."""
    own = [name for name in [socket.gethostname()] if HOST_NAME.fullmatch(name)]
    return list(dict.fromkeys([*hosts, *own, *LOOPBACK]))


def create(folder: Path, hosts: Sequence[str], days: int) -> dict[str, str]:
    """Fill a folder, which must not have credentials yet. Return the first tokens, by name."""
    for file in (CERTIFICATE, KEY, TOKENS):
        if (folder / file).exists():
            raise InvalidInputError(f"folder: {folder / file} exists, and plants may depend on it")
    key = ec.generate_private_key(ec.SECP256R1())
    certificate = _self_signed(key, hosts, days)
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    folder.mkdir(mode=0o755, parents=True, exist_ok=True)
    _new_file(folder / KEY, 0o600, key.private_bytes(pem, pkcs8, serialization.NoEncryption()))
    _new_file(folder / CERTIFICATE, 0o644, certificate.public_bytes(pem))
    _new_file(folder / TOKENS, 0o600, b"{}")
    return {grant.name: add_token(folder, grant) for grant in FIRST_GRANTS}


def expiry(folder: Path) -> float:
    certificate = x509.load_pem_x509_certificate((folder / CERTIFICATE).read_bytes())
    return certificate.not_valid_after_utc.timestamp()


def add_token(folder: Path, grant: Grant) -> str:
    """Return a new token. Only its digest is kept, so it cannot be shown again."""
    token = f"pronc_{secrets.token_urlsafe(32)}"
    with _editing(folder) as grants:
        if any(other.name == grant.name for other in grants.values()):
            raise InvalidInputError(f"name: there is a token named {grant.name!r} already")
        grants[digest(token)] = grant
    return token


def revoke(folder: Path, name: str) -> None:
    with _editing(folder) as grants:
        digests = {grant.name: key for key, grant in grants.items()}
        if name not in digests:
            raise InvalidInputError(f"name: {name!r} is not one of {sorted(digests)}")
        del grants[digests[name]]


def read_grants(folder: Path) -> dict[str, Grant]:
    try:
        return GRANTS.validate_json((folder / TOKENS).read_bytes())
    except FileNotFoundError:
        message = f"folder: {folder} has no {TOKENS}; make it with `pronc credentials create`"
        raise InvalidInputError(message) from None
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InvalidInputError(f"folder: {folder / TOKENS} is damaged: {cause}") from None


@contextmanager
def _editing(folder: Path) -> Iterator[dict[str, Grant]]:
    """Replace the tokens file in one move. The draft is also the lock against a second editor."""
    path, draft = folder / TOKENS, folder / f"{TOKENS}.lock"
    read_grants(folder)  # a wrong folder is refused before anything is left in it
    try:
        _new_file(draft, 0o600, b"")
    except FileExistsError:
        message = f"folder: another command is editing the tokens; if none is, delete {draft}"
        raise InvalidInputError(message) from None
    try:
        yield (grants := read_grants(folder))
        with draft.open("wb") as file:
            file.write(GRANTS.dump_json(grants, indent=2) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        _copy_permissions(path, draft)
        draft.replace(path)
    except BaseException:
        draft.unlink()
        raise


def _copy_permissions(source: Path, target: Path) -> None:
    """A server that could no longer read the file would go on honouring revoked tokens."""
    old, new = source.stat(), target.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        os.chown(target, old.st_uid, old.st_gid)
    target.chmod(old.st_mode)


def _new_file(path: Path, mode: int, contents: bytes) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(contents)


def _self_signed(
    key: ec.EllipticCurvePrivateKey, hosts: Sequence[str], days: int
) -> x509.Certificate:
    """It is not an authority, so trusting it trusts these hosts and no others."""
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"pronc {secrets.token_hex(4)}")])
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))  # plants' clocks are often behind
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.SubjectAlternativeName(map(_general_name, hosts)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if HOST_NAME.fullmatch(host):
            return x509.DNSName(host)
    raise InvalidInputError(f"host: {host!r} is not a DNS name or an IP address; give no port")
