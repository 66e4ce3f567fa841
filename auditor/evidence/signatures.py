"""A reviewer's Ed25519 key, and signatures made with it."""

import logging
import os
from base64 import b64decode, b64encode
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from auditor.errors import UsageError
from auditor.files import PathLike, configuration_folder, with_home, write_file
from auditor.store.seals import Document, canonical

log = logging.getLogger(__name__)

_PURPOSE = "auditor sign-off"
_SIGNED = ("id", "run_id", "finding_id", "verdict", "reviewer", "signed_at", "head", "public_key")


class Signer:
    def __init__(self, key: PathLike | None) -> None:
        """By default the user's own key, which is made when it is first needed."""
        self._key = _read_key(with_home(key) if key else _own_key())
        public = self._key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
        self.public_key = public.decode()

    def sign(self, statement: Document) -> str:
        return b64encode(self._key.sign(_message(statement))).decode()


def is_genuine(sign_off: Document) -> bool:
    try:
        key = serialization.load_ssh_public_key(str(sign_off.get("public_key")).encode())
        if not isinstance(key, Ed25519PublicKey):
            return False
        key.verify(b64decode(str(sign_off.get("signature"))), _message(sign_off))
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True


def _message(statement: Document) -> bytes:
    return canonical([_PURPOSE, *(statement.get(name) for name in _SIGNED)])


def _passphrase() -> bytes | None:
    return os.environ.get("AUDITOR_KEY_PASSPHRASE", "").encode() or None


def _own_key() -> Path:
    path = configuration_folder() / "signing-key.pem"
    if not path.exists():
        passphrase = _passphrase()
        protection = (
            serialization.BestAvailableEncryption(passphrase)
            if passphrase
            else serialization.NoEncryption()
        )
        key = Ed25519PrivateKey.generate()
        write_file(
            path, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, protection), private=True
        )
        log.info("Your new signing key is in %s.", path)
    return path


def _read_key(path: Path) -> Ed25519PrivateKey:
    try:
        content = path.read_bytes()
        if b"BEGIN OPENSSH" in content:
            key: object = serialization.load_ssh_private_key(content, _passphrase())
        else:
            key = serialization.load_pem_private_key(content, _passphrase())
    except OSError as error:
        raise UsageError(f"The key {path} cannot be read: {error.strerror}.") from error
    except UnsupportedAlgorithm as error:
        raise UsageError(f"The key {path} cannot be used: {error}.") from error
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"{path} is no private key in PEM or OpenSSH form, or AUDITOR_KEY_PASSPHRASE does not "
            "fit it."
        ) from error
    if not isinstance(key, Ed25519PrivateKey):
        raise UsageError(f"The key {path} is not an Ed25519 key.")
    return key
