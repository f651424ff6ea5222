"""The people who may sign in, kept in the workspace's `users.json`."""

import hashlib
import hmac
import secrets
import time
import unicodedata
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from lihe.errors import LiheError
from lihe.files import write_whole

MIN_PASSWORD_CHARACTERS = 8
MAX_NAME_CHARACTERS = 64
SESSION_SECONDS = 14 * 24 * 60 * 60


class Account(BaseModel):
    salt: str
    scrypt: str
    key: str  # signs this person's sessions, so they outlive a restart but not a new password


_FILE = TypeAdapter(dict[str, Account])
_NOBODY = Account(salt="", scrypt="", key="")


class Accounts:
    """The file is read at every use, so a change takes effect in a server that is running."""

    def __init__(self, workspace: Path) -> None:
        self._file = workspace / "users.json"

    def names(self) -> list[str]:
        return sorted(self._read())

    def set(self, name: str, password: str) -> None:
        """Add a person, or change their password."""
        name = _plain(name)
        if not 0 < len(name) <= MAX_NAME_CHARACTERS or not name.isprintable():
            raise LiheError(f"A name has from 1 to {MAX_NAME_CHARACTERS} printable characters.")
        if len(password) < MIN_PASSWORD_CHARACTERS:
            raise LiheError(f"A password needs at least {MIN_PASSWORD_CHARACTERS} characters.")
        salt = secrets.token_hex(16)
        self._change(name, Account(salt=salt, scrypt=_scrypt(password, salt), key=secrets.token_hex(32)))

    def remove(self, name: str) -> None:
        if _plain(name) not in self._read():
            raise LiheError(f'There is no user "{name}". The workspace has: {", ".join(self.names()) or "none"}.')
        self._change(_plain(name), None)

    def sign_in(self, name: str, password: str) -> str | None:
        """A session's token, if the password is right."""
        name = _plain(name)
        # An unknown name takes as long as a known one.
        account = self._read().get(name, _NOBODY)
        if not hmac.compare_digest(_scrypt(password, account.salt), account.scrypt):
            return None
        return _signed(f"{name.encode().hex()}.{int(time.time()) + SESSION_SECONDS}", account)

    def signed_in(self, token: str) -> str | None:
        """Whose session this is, if it is still good."""
        claim = token.rpartition(".")[0]
        who, _, expiry = claim.partition(".")
        for name, account in self._read().items():
            if name.encode().hex() == who and hmac.compare_digest(_signed(claim, account).encode(), token.encode()):
                return name if int(expiry) > time.time() else None
        return None

    def _read(self) -> dict[str, Account]:
        try:
            return _FILE.validate_json(self._file.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            return {}
        except ValidationError as error:
            raise LiheError(f"{self._file} is damaged. Delete it, and add each person with `lihe user`.") from error

    def _change(self, name: str, account: Account | None) -> None:
        with FileLock(self._file.with_suffix(".lock")):
            accounts = self._read() | {name: account}
            write_whole(self._file, _FILE.dump_json({key: kept for key, kept in accounts.items() if kept}, indent=1))
            self._file.chmod(0o600)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _scrypt(password: str, salt: str) -> str:
    return hashlib.scrypt(unicodedata.normalize("NFC", password).encode(), salt=salt.encode(), n=2**14, r=8, p=5).hex()


def _signed(claim: str, account: Account) -> str:
    return f"{claim}.{hmac.new(account.key.encode(), claim.encode(), 'sha256').hexdigest()}"
