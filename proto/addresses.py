"""HOST:PORT, as users type it."""

import ipaddress

from redair.proto.limits import DEFAULT_ADDRESS
from redair.sim.errors import InputError


def split_address(address: str) -> tuple[str, int]:
    """The host comes without the brackets of an IPv6 address."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"the address is {address!r}; expected HOST:PORT, such as {DEFAULT_ADDRESS}")
    return host.strip("[]"), int(port)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_exposure(address: str, secured: bool) -> None:
    if not (is_loopback(split_address(address)[0]) or secured):
        raise InputError(
            f"{address} is not a loopback address, so it needs TLS and tokens. "
            "Make them with `redair secure DIR --host NAME`, and add --access DIR"
        )
