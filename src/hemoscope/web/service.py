"""Everything that one running server holds."""

import threading

from hemoscope.film.analyzer import Analyzer
from hemoscope.sites.profiles import site_names
from hemoscope.store import intake
from hemoscope.store.alerts import Outbox
from hemoscope.store.store import Store
from hemoscope.web.analysis import analyze_next
from hemoscope.web.background import Background
from hemoscope.web.notify import send_next
from hemoscope.web.settings import Settings
from hemoscope.web.single_cells import SingleCells
from hemoscope.web.throttle import Throttle

DEFAULT_SITE = "workbench"  # used once somebody has asked for it to be learned


class Service:
    def __init__(self, settings: Settings, analyzer: Analyzer | None = None) -> None:
        self.settings = settings
        self.site_name = settings.site or DEFAULT_SITE
        self.analyzer = analyzer or self.load_analyzer()
        self.changing_site = threading.Lock()
        self.store = Store(channels=settings.channels, limits=settings.limits, models=settings.models)
        self.single_cells = SingleCells(self.store.originals.incoming)
        self.guesses_by_name = Throttle(free_tries=5)
        self.guesses_by_client = Throttle(free_tries=30)
        self.decoding = threading.Semaphore(3)  # a decoded photo can take hundreds of megabytes
        outbox = Outbox(self.store.database)
        self.analysis = Background("The analysis", lambda: analyze_next(self.store, self.analyzer))
        self._sender = Background("Sending alerts", lambda: send_next(outbox, settings))

    def load_analyzer(self) -> Analyzer:
        has_site = self.settings.site or self.site_name in site_names()
        # Requests and the queue already run side by side; splitting such small nets further only doubles the work.
        return Analyzer(models=self.settings.models, site=self.site_name if has_site else None, threads=1)

    def start(self) -> None:
        intake.tidy(self.store)
        self.analysis.start()
        self._sender.start()

    def stop(self) -> None:
        self.analysis.stop()
        self._sender.stop()
        self.store.database.close()
