"""Exact intervals for proportions."""


def exact_interval(count: int, total: int, confidence: float = 0.95) -> tuple[float, float]:
    """The Clopper-Pearson interval of `count / total`, as fractions.

    >>> [round(bound, 3) for bound in exact_interval(20, 100)]
    [0.127, 0.292]
    """
    from scipy.special import betaincinv  # slow to import, and `--help` needs none of it

    tail = (1 - confidence) / 2
    low = float(betaincinv(count, total - count + 1, tail)) if count else 0.0
    high = float(betaincinv(count + 1, total - count, 1 - tail)) if count < total else 1.0
    return low, high
