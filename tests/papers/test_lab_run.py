from dataclasses import dataclass

import numpy as np
import pytest
import torch

from hemoscope.core.errors import InputError
from hemoscope_lab.papers import checkpoints
from hemoscope_lab.papers.run import Run


@dataclass(frozen=True)
class Settings:
    epochs: int = 3
    rate: float = 0.1
    sizes: tuple[int, ...] = (1, 2)


def start(folder, *changes):
    return Run.start("survey", "smoke", Run.settings_for(Settings(), list(changes)), folder, data=folder)


def test_a_finished_stage_is_not_repeated(tmp_path):
    assert start(tmp_path).stage("a", lambda: {"x": np.array([0.5, np.nan])}) == {"x": [0.5, None]}
    assert start(tmp_path).stage("a", lambda: 1 / 0) == {"x": [0.5, None]}


def test_other_settings_never_resume_a_run(tmp_path):
    start(tmp_path, "sizes=[4]", "rate=1")
    with pytest.raises(InputError, match="other settings"):
        start(tmp_path)
    assert Run.reopen("survey", {"smoke": Settings()}, tmp_path, data=tmp_path).settings == Settings(3, 1, (4,))


@pytest.mark.parametrize("change", ["colour=1", "epochs=many", "epochs=1.5", "epochs"])
def test_a_wrong_setting_is_named(tmp_path, change):
    with pytest.raises(InputError, match=change):
        start(tmp_path, change)


def test_training_resumes_after_the_last_whole_epoch(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SAVE_EVERY_S", 0)
    model, history = torch.nn.Linear(1, 1), []
    for epoch in checkpoints.resumable_epochs(tmp_path / "a.pt", 5, model=model, history=history):
        torch.nn.init.constant_(model.bias, epoch)
        history.append(epoch)
        if epoch == 2:
            break
    model, history = torch.nn.Linear(1, 1), []
    assert list(checkpoints.resumable_epochs(tmp_path / "a.pt", 5, model=model, history=history)) == [2, 3, 4]
    assert (model.bias.item(), history) == (1, [0, 1])
