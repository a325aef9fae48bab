"""Where cases, users and site profiles live."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home_folder() -> Path:
    return Path(os.environ.get("HEMOSCOPE_HOME") or user_data_path("hemoscope", appauthor=False))
