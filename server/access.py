"""TLS and tokens for a closed training network: making them, and telling who is calling."""

import hashlib
import ipaddress
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

import grpc

from redair.proto.refusal import Refused
from redair.sim.errors import InputError
from redair.sim.settings import Settings, read_toml

FORMAT_VERSION = 1
_DAYS = 825
"""The longest life that some systems accept of a server's certificate."""


class _Holder(Settings):
    name: str
    role: Literal["instructor", "simulator"]
    sha256: str


class _AccessFile(Settings):
    format_version: Literal[1]
    holders: tuple[_Holder, ...]


@dataclass(frozen=True)
class Caller:
    name: str
    instructs: bool


ANYONE = Caller("", True)


class Access:
    """The `server` folder that `make_access` wrote. It holds no token, only each one's hash."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder / "server" if (folder / "server").is_dir() else folder
        holders = _AccessFile.check(read_toml(folder / "tokens.toml"), str(folder / "tokens.toml")).holders
        self._callers = {each.sha256: Caller(each.name, each.role == "instructor") for each in holders}
        pair = (folder / "key.pem").read_bytes(), (folder / "certificate.pem").read_bytes()
        self.credentials = grpc.ssl_server_credentials([pair])

    def identify(self, metadata: Any) -> Caller:
        token = next((value for key, value in metadata or () if key == "authorization"), "").removeprefix("Bearer ")
        if (caller := self._callers.get(_hashed(token))) is None:
            got = "the token is not one of this server's" if token else "no token was sent"
            raise Refused(f"{got}; give a file that `redair secure` wrote for it", grpc.StatusCode.UNAUTHENTICATED)
        return caller


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def make_access(folder: Path, hosts: Sequence[str], simulators: int, instructors: int) -> list[Path]:
    """A certificate authority whose key is thrown away, the server's certificate, and a file for each holder."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty; its files may be in use, so choose another folder")
    authority, certificate, key = _certificates([*hosts, "localhost", "127.0.0.1", "::1"])
    files = {"server/authority.pem": authority, "server/certificate.pem": certificate, "server/key.pem": key}
    listed = f"format_version = {FORMAT_VERSION}\n"
    for role, count in ("instructor", instructors), ("simulator", simulators):
        for name in (f"{role}-{number + 1}" for number in range(count)):
            token = secrets.token_urlsafe()
            files[f"{name}.toml"] = (
                f'format_version = {FORMAT_VERSION}\ntoken = "{token}"\nauthority = """\n{authority}"""\n'
            )
            listed += f'\n[[holders]]\nname = {json.dumps(name)}\nrole = "{role}"\nsha256 = "{_hashed(token)}"\n'
    (folder / "server").mkdir(mode=0o700, parents=True)
    for name, text in (files | {"server/tokens.toml": listed}).items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(text)
    return [folder / name for name in files if name.endswith(".toml")]


def _certificates(hosts: Sequence[str]) -> tuple[str, str, str]:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def alternative(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host.strip("[]")))
        except ValueError:
            if not (host.isascii() and host.replace("-", "").replace(".", "").isalnum()):
                raise InputError(f"the host is {host!r}; expected a name or an address, with no port") from None
            return x509.DNSName(host)

    signer, key, now = (
        ec.generate_private_key(ec.SECP256R1()),
        ec.generate_private_key(ec.SECP256R1()),
        datetime.now(UTC),
    )
    issuer, subject = (x509.Name.from_rfc4514_string(f"CN=redair {what}") for what in (secrets.token_hex(4), "server"))

    def certify(name: x509.Name, public: ec.EllipticCurvePublicKey, *extensions: x509.ExtensionType) -> str:
        builder = x509.CertificateBuilder(
            issuer,
            name,
            public,
            x509.random_serial_number(),
            (now - timedelta(1)).replace(tzinfo=None),
            (now + timedelta(_DAYS - 1)).replace(tzinfo=None),
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(public),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    names = x509.SubjectAlternativeName([alternative(host) for host in dict.fromkeys(hosts)])
    return (
        certify(issuer, signer.public_key(), x509.BasicConstraints(True, 0), signs_certificates),
        certify(subject, key.public_key(), names, x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH])),
        key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode(),
    )
