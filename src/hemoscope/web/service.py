"""Everything that one running server holds."""

import threading
from functools import partial

from hemoscope.film.analyzer import Analyzer
from hemoscope.sites import profiles
from hemoscope.store import deletion
from hemoscope.store.catch_up import catch_up
from hemoscope.store.outbox import Outbox
from hemoscope.store.store import Store
from hemoscope.web.analysis import analyze_next
from hemoscope.web.background import Background
from hemoscope.web.camera_folder import CameraFolder
from hemoscope.web.cameras import Cameras
from hemoscope.web.links import Links
from hemoscope.web.notify import send_next
from hemoscope.web.settings import Settings
from hemoscope.web.single_cells import SingleCells
from hemoscope.web.throttle import Throttle

DEFAULT_SITE = "workbench"  # used once somebody has asked for it to be learned


class Service:
    def __init__(self, settings: Settings, analyzer: Analyzer | None = None) -> None:
        self.settings = settings
        self.site_name = settings.site or DEFAULT_SITE
        self._loading = threading.Lock()
        self._site_state = self._read_site_state()
        self._analyzer = analyzer or self._load_analyzer(with_site=bool(settings.site or self._site_state))
        self.changing_site = threading.Lock()
        self.store = Store(channels=settings.channels, limits=settings.limits, models=settings.models)
        catch_up(self.store)
        self.single_cells = SingleCells(self.store.originals.incoming)
        self.guesses_by_name = Throttle(free_tries=5)
        self.guesses_by_client = Throttle(free_tries=30)
        self.decoding = threading.Semaphore(3)  # a decoded photo can take hundreds of megabytes
        self.analysis = Background("The analysis", self._analyze_next)
        self.cameras = Cameras(self.store)
        self.camera_folder = CameraFolder(settings.camera_folder, self.store, self.analysis.wake)
        self._watcher = Background("Watching the camera's folder", self.camera_folder.poll)
        outboxes = [Outbox(self.store.database, webhook=webhook) for webhook in (True, False)]
        self._senders = [Background("Sending alerts", partial(send_next, each, settings)) for each in outboxes]
        self.links = Links(self.store, settings.links, settings.lis, self._wake_senders)

    @property
    def analyzer(self) -> Analyzer:
        """With the version of the site profile that is in use now, which the command line can change too."""
        with self._loading:
            if (state := self._read_site_state()) != self._site_state:
                self._analyzer, self._site_state = self._load_analyzer(with_site=bool(state)), state
            return self._analyzer

    def start(self) -> None:
        deletion.tidy(self.store)
        for each in (self.analysis, self._watcher, *self._senders):
            each.start()
        self.links.start()

    def stop(self) -> None:
        self.links.stop()
        for each in (self.analysis, self._watcher, *self._senders):
            each.stop()
        self.store.database.close()

    def _wake_senders(self) -> None:
        for each in self._senders:
            each.wake()

    def _analyze_next(self) -> bool:
        return analyze_next(self.store, self.analyzer)

    def _read_site_state(self) -> tuple[int, int] | None:
        """The time tells a version from one of the same number in a profile that was removed and learned again."""
        if self.site_name not in profiles.site_names():
            return None
        version = profiles.current_version(self.site_name)
        return version, (profiles.site_folder(self.site_name) / f"{version}.npz").stat().st_mtime_ns

    def _load_analyzer(self, *, with_site: bool) -> Analyzer:
        # Requests and the queue already run side by side; splitting such small nets further only doubles the work.
        return Analyzer(models=self.settings.models, site=self.site_name if with_site else None, threads=1)
