"""What each caller may see."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from alsobought.engine.queries import FULL_ACCESS, PUBLIC_ACCESS, Access
from alsobought.errors import ForbiddenError
from alsobought.server.settings import ADMIN_KEY_VARIABLE, KEY_VARIABLE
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
    admin_key: str | None = field(default=None, repr=False)

    def grant(self, authorization: bytes | None, *, local: bool = True) -> Access:
        """The access of a caller who sent this `authorization` header. Either key sees all."""
        if authorization is None:
            trusted = local and self.loopback_only and self.key is None
            return LOCAL_ACCESS if trusted else PUBLIC_ACCESS
        if _bears(authorization, self.key) or _bears(authorization, self.admin_key):
            return FULL_ACCESS
        if self.key is None and self.admin_key is None:
            raise WrongKeyError(f"this server has no key; send none, or set its {KEY_VARIABLE}")
        raise WrongKeyError("wrong key; send the server's as `authorization: Bearer KEY`")

    def grant_admin(self, authorization: bytes | None) -> Access:
        """Refuse all but the admin key, on loopback too."""
        if self.admin_key is None:
            raise ForbiddenError(
                f"this server has no admin key; start it with {ADMIN_KEY_VARIABLE} set to a long "
                "random text, and send that as `authorization: Bearer KEY`"
            )
        if authorization is None or _bears(authorization, self.key):
            raise ForbiddenError("this needs the admin key; send it as `authorization: Bearer KEY`")
        if not _bears(authorization, self.admin_key):
            raise WrongKeyError(f"wrong admin key; send the server's {ADMIN_KEY_VARIABLE}")
        return FULL_ACCESS


def _bears(authorization: bytes, key: str | None) -> bool:
    scheme, _, sent = authorization.partition(b" ")
    return (
        key is not None and scheme.lower() == b"bearer" and hmac.compare_digest(sent, key.encode())
    )


def is_local(headers: Mapping[bytes, bytes]) -> bool:
    """Whether an HTTP request began on this machine: websites and proxies reach loopback too."""
    origin = headers.get(b"origin")
    return (
        _LOOPBACK_HOST.fullmatch(headers.get(b"host", b"")) is not None
        and (origin is None or _LOOPBACK_ORIGIN.fullmatch(origin) is not None)
        and _PROXY_HEADERS.isdisjoint(headers)
    )
