"""The three randomized networks, solved by pseudo-inverse, and their majority vote."""

import torch
from torch import Tensor, nn
from torch.nn import functional

HEADS = ("SNN", "ELM", "dRVFL")
WEIGHT_RANGE = 3.0  # over the root of the layer's inputs: the sigmoids bend without saturating


def least_squares(inputs: Tensor, targets: Tensor) -> Tensor:
    """pinv(inputs) @ targets, through the Gram matrix, whose size does not grow with the rows."""
    inputs = inputs.double()
    gram, moments = (inputs.T @ inputs).cpu(), (inputs.T @ targets.double()).cpu()  # too small to gain from a GPU
    return (torch.linalg.pinv(gram, rtol=1e-12, hermitian=True) @ moments).float().to(inputs.device)


class RandomizedHead(nn.Module):
    """Fixed random sigmoid layers under a linear output.

    An ELM has one layer. An SNN adds an output bias. A dRVFL has several, and its output sees them all and the input.
    """

    output: Tensor

    def __init__(
        self, features: int, classes: int, nodes: int, *, layers: int = 1, bias: bool = False, direct: bool = False
    ) -> None:
        super().__init__()
        self.has_bias, self.direct = bias, direct
        widths = [features] + [nodes] * (layers - 1)
        hidden = [nn.Linear(width, nodes).requires_grad_(False) for width in widths]
        for layer, width in zip(hidden, widths, strict=True):
            layer.weight.uniform_(-1, 1).mul_(WEIGHT_RANGE / width**0.5)
            layer.weight.copy_(layer.weight.half())  # as it will be saved
            layer.bias.uniform_(-1, 1)
        self.hidden = nn.ModuleList(hidden)
        self.columns = nodes * layers + features * direct + bias
        # Flat, so that it is saved in full precision: least squares gives large weights that nearly cancel.
        self.register_buffer("output", torch.zeros(self.columns * classes))

    def design(self, features: Tensor) -> Tensor:
        """What the output layer sees."""
        parts, layer_input = [features] if self.direct else [], features
        for layer in self.hidden:
            layer_input = torch.sigmoid(layer(layer_input))
            parts.append(layer_input)
        if self.has_bias:
            parts.append(torch.ones_like(features[:, :1]))
        return torch.cat(parts, dim=1)

    def forward(self, features: Tensor) -> Tensor:
        return self.design(features) @ self.output.view(self.columns, -1)


class Ensemble(nn.Module):
    """SNN, ELM and dRVFL on standardized features."""

    mean: Tensor
    spread: Tensor

    def __init__(self, features: int, classes: int, *, nodes: int, drvfl_layers: int, seed: int = 0) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.classes = classes
        self.snn = RandomizedHead(features, classes, nodes, bias=True)
        self.elm = RandomizedHead(features, classes, nodes)
        self.drvfl = RandomizedHead(features, classes, nodes, layers=drvfl_layers, direct=True)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))

    def fit(self, features: Tensor, targets: Tensor) -> None:
        self.to(features.device)
        self.mean, self.spread = features.mean(dim=0), features.std(dim=0).clamp(min=1e-6)
        one_hot = functional.one_hot(targets.to(features.device), self.classes)
        for head in (self.snn, self.elm, self.drvfl):
            head.output = least_squares(head.design((features - self.mean) / self.spread), one_hot).flatten()

    def forward(self, features: Tensor) -> Tensor:
        """Scores of shape (n, head, class), with the heads in the order of HEADS."""
        standardized = (features - self.mean) / self.spread
        return torch.stack([head(standardized) for head in (self.snn, self.elm, self.drvfl)], dim=1)


def majority_vote(scores: Tensor, fallback: Tensor | int = 0) -> Tensor:
    """The class that two heads name. Where all three differ, the paper answers with its first class."""
    first, second, third = scores.argmax(dim=2).unbind(dim=1)
    return torch.where((first == second) | (first == third), first, torch.where(second == third, second, fallback))


def voted_scores(scores: Tensor) -> Tensor:
    """The heads' mean scores, with the vote's winner raised to the top. The mean also settles a three-way split."""
    mean = scores.mean(dim=1)
    winner = majority_vote(scores, mean.argmax(dim=1))
    is_winner = torch.arange(mean.shape[1], device=mean.device) == winner[:, None]
    return torch.where(is_winner, mean.amax(dim=1, keepdim=True) + 1e-3, mean)
