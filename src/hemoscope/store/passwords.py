"""Password hashes. Each states its own cost, so the cost can rise in a later release."""

import hashlib
import hmac
import secrets
import unicodedata

from hemoscope.core.errors import InputError

MIN_LENGTH = 10
_COST = (2**15, 8, 3)  # scrypt's n, r and p


def hash_password(password: str) -> str:
    if len(password) < MIN_LENGTH:
        raise InputError(f"A password needs at least {MIN_LENGTH} characters.")
    salt = secrets.token_hex(16)
    return "$".join(["scrypt", *map(str, _COST), salt, _scrypt(password, salt, *_COST)])


def password_matches(password: str, stored: str | None) -> bool:
    if stored is None:
        _scrypt(password, "00", *_COST)  # an unknown name takes as long as a wrong password
        return False
    _, n, r, p, salt, expected = stored.split("$")
    return hmac.compare_digest(_scrypt(password, salt, int(n), int(r), int(p)), expected)


def _scrypt(password: str, salt: str, n: int, r: int, p: int) -> str:
    encoded = unicodedata.normalize("NFKC", password).encode()  # keyboards compose accents differently
    return hashlib.scrypt(encoded, salt=bytes.fromhex(salt), n=n, r=r, p=p, maxmem=256 * n * r).hex()
