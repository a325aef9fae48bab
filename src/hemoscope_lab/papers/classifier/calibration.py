"""Temperature scaling (Guo et al. 2017)."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import Tensor


def fit_temperature(scores: Tensor, targets: Tensor) -> float:
    """The divisor of the scores that makes the targets most likely."""
    values, truth = scores.double().cpu().numpy(), targets.cpu().numpy()

    def loss(log_temperature: float) -> float:
        return -float(log_softmax(values / np.exp(log_temperature), axis=1)[np.arange(len(truth)), truth].mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))
