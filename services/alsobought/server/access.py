"""What each caller may see."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from alsobought.engine.queries import FULL_ACCESS, PUBLIC_ACCESS, Access
from alsobought.server.settings import KEY_VARIABLE
from alsobought.server.status import WrongKeyError

LOCAL_ACCESS = Access(private_columns=False, histories=True)

_LOOPBACK = rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?"
_LOOPBACK_HOST = re.compile(_LOOPBACK, re.IGNORECASE)
_LOOPBACK_ORIGIN = re.compile(rb"https?://" + _LOOPBACK)
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-real-ip"})


@dataclass(frozen=True, slots=True)
class AccessPolicy:
    key: str | None = field(repr=False)
    loopback_only: bool

    def grant(self, authorization: bytes | None, *, local: bool = True) -> Access:
        """The access of a caller who sent this `authorization` header."""
        if authorization is None:
            trusted = local and self.loopback_only and self.key is None
            return LOCAL_ACCESS if trusted else PUBLIC_ACCESS
        if self.key is None:
            raise WrongKeyError(f"this server has no key; send none, or set its {KEY_VARIABLE}")
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(key, self.key.encode()):
            raise WrongKeyError("wrong key; send the server's as `authorization: Bearer KEY`")
        return FULL_ACCESS


def is_local(headers: Mapping[bytes, bytes]) -> bool:
    """Whether an HTTP request began on this machine: websites and proxies reach loopback too."""
    origin = headers.get(b"origin")
    return (
        _LOOPBACK_HOST.fullmatch(headers.get(b"host", b"")) is not None
        and (origin is None or _LOOPBACK_ORIGIN.fullmatch(origin) is not None)
        and _PROXY_HEADERS.isdisjoint(headers)
    )
