"""A server's links: the ports and the folder that analyzers send to, the inbox's reader, and the way to the LIS."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from hemoscope.core.errors import InputError
from hemoscope.links import astm, mllp
from hemoscope.links.folder import WatchedFolder
from hemoscope.links.incoming import Incoming, LinkName, NotKept
from hemoscope.links.lis import Lis
from hemoscope.links.listener import Listener, Trouble
from hemoscope.links.settings import LinkSettings
from hemoscope.store import inbox, lis_orders, lis_outbox
from hemoscope.store.store import Store
from hemoscope.web.background import Background
from hemoscope.web.errors import log_failure

if TYPE_CHECKING:
    from hemoscope.store.receiving import Receiver

_TIDY_EVERY_S = 3600
_GATHERING_S = 0.08  # screening costs about the same for one message as for fifty, so a stream is read in gulps


class Links:
    def __init__(self, store: Store, settings: LinkSettings, lis: Lis | None, alerted: Callable[[], None]) -> None:
        """`alerted` is called when there may be new alerts to send."""
        self.lis, self._store, self._settings, self._alerted = lis, store, settings, alerted
        if settings.watch and store.home.resolve().is_relative_to(settings.watch.resolve()):
            raise InputError(f"--watch {settings.watch}: hemoscope's own data is in there; choose another folder")
        self.folder = WatchedFolder(settings.watch, self._keep) if settings.watch else None
        ports: tuple[tuple[LinkName, int | None, Any], ...] = (
            ("mllp", settings.mllp_port, mllp.answer),
            ("astm", settings.astm_port, astm.answer),
        )
        self.listeners = {
            name: Listener(name, port, settings.access, answer, self._keep)
            for name, port, answer in ports
            if port is not None
        }
        self._storing_trouble: Trouble | None = None
        self._tidied_at = -float("inf")
        self.reader = Background("Reading the inbox", self.read_next)
        self.sender = Background("Sending to the LIS", self.send_next)
        watcher = Background("Watching the folder", self._look)
        self._running: list[Background | Listener] = [self.reader, self.sender, watcher, *self.listeners.values()]

    def start(self) -> None:
        with self._store.database.writing() as db:
            lis_outbox.resume(db)
        for each in self._running:
            each.start()

    def stop(self) -> None:
        for each in reversed(self._running):
            each.stop()

    def read_next(self) -> bool:
        """Also with no link on, since the inbox may hold messages from before a restart."""
        if time.monotonic() > self._tidied_at + _TIDY_EVERY_S:
            with self._store.database.writing() as db:
                inbox.erase_old(db)
                lis_orders.erase_old(db)
            self._tidied_at = time.monotonic()
        if not (self.listeners or self.folder):
            with self._store.database.reading() as db:
                if not inbox.count(db, "waiting"):
                    return False
        if count := self._receiver.read_next():
            self._alerted()
            time.sleep(_GATHERING_S * (count > 1))
        return bool(count)

    def send_next(self) -> bool:
        return self.lis is not None and lis_outbox.send_next(self._store.database, self.lis)

    def addresses(self) -> dict[LinkName, str]:
        """Of the links that are on."""
        found = {name: f"{each.access.host}:{each.port}" for name, each in self.listeners.items()}
        return found | ({"folder": str(self.folder.folder)} if self.folder else {})

    def standing(self) -> dict[str, Any]:
        addresses = self.addresses()
        names: tuple[LinkName, ...] = ("mllp", "astm", "folder")
        with self._store.database.reading() as db:
            last = {name: inbox.latest(db, name) for name in names}
            counts = {"waiting": inbox.count(db, "waiting"), "unreadable": inbox.count(db, "unreadable")}
            lis = lis_outbox.standing(db) | {"address": self.lis and self.lis.address}

        def line(name: LinkName) -> dict[str, Any]:
            listener = self.listeners.get(name)
            link = self.folder if name == "folder" else listener
            trouble = link and (self._storing_trouble or link.trouble)
            about = {"name": name, "address": addresses.get(name), "connected": listener.senders if listener else []}
            return about | {"trouble": trouble and vars(trouble), "last": last[name]}

        return {"links": [line(name) for name in names], "inbox": counts, "lis": lis}

    @cached_property
    def _receiver(self) -> "Receiver":
        from hemoscope.store.receiving import Receiver  # imports polars, which a restart should not wait for

        self._store.screen_cbc({"hb": 140, "wbc": 6, "plt": 250})  # or the first result would wait for the model
        return Receiver(self._store, self._settings.reading, partial(log_failure, "Reading a message"))

    def _keep(self, messages: Sequence[Incoming]) -> None:
        try:
            inbox.keep(self._store.database, messages)
        except sa.exc.SQLAlchemyError as error:
            if not self._storing_trouble:  # senders retry without pause, and the log may be on the same full disk
                log_failure("Storing a message", error)
            self._storing_trouble = Trouble("Messages cannot be stored, so they are refused. Is the disk full?", True)
            raise NotKept from error
        self._storing_trouble = None
        self.reader.wake()

    def _look(self) -> bool:
        if self.folder:
            self.folder.look()
        return False
