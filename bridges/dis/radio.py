"""One UDP socket, which never blocks and sends to one address only."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import suppress

from redair.proto.addresses import split_address
from redair.sim.errors import InputError

_BUFFER_BYTES, _MOST_AT_ONCE = 2**22, 5000


class Radio:
    """To hear a multicast group, listen on the group's address."""

    def __init__(self, listen: str, send: str) -> None:
        self._socket = own = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.unsent = 0
        try:
            (host, port), self._to = (self._resolve(each) for each in (listen, send))
            own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
            own.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            if not ipaddress.ip_address(host).is_loopback:  # Players on one machine share a broadcast port.
                own.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            own.bind((host, port))
            if ipaddress.ip_address(host).is_multicast:
                own.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(host) + bytes(4))
        except OSError as error:
            own.close()
            raise InputError(f"cannot listen on {listen} and send to {send}: {error.strerror}") from None
        own.setblocking(False)
        self.address = "{}:{}".format(*own.getsockname())

    @staticmethod
    def _resolve(address: str) -> tuple[str, int]:
        host, port = split_address(address)
        return socket.gethostbyname(host), port

    def receive(self) -> Iterator[bytes]:
        """What has come, up to a limit, so that a flood cannot stop the frame."""
        with suppress(BlockingIOError, ConnectionError):
            for _ in range(_MOST_AT_ONCE):
                yield self._socket.recv(2**16)

    def send(self, datagram: bytes) -> None:
        try:
            self._socket.sendto(datagram, self._to)
        except OSError:
            self.unsent += 1

    def close(self) -> None:
        self._socket.close()
