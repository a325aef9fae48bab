"""The anomaly scorers' recipe: normal cells only, each seen as many labs would show it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from hemoscope.core.labels import NORMAL_WHITE
from hemoscope.models.slots import Model, load_models
from hemoscope_lab.datasets.made_white import drawn_surroundings, drawn_white, reshaped_white
from hemoscope_lab.datasets.red_examples import drawn_red, real_red
from hemoscope_lab.datasets.surveys import CROWDED_SETS
from hemoscope_lab.datasets.white_examples import real_white
from hemoscope_lab.nets.anomaly import FeatureAutoencoder, sliced_wasserstein, whitening
from hemoscope_lab.nets.export import export_model
from hemoscope_lab.training.loop import LICENCE, Job
from hemoscope_lab.training.red import RED_PX, SIZES_PX
from hemoscope_lab.training.red_views import red_views, resized
from hemoscope_lab.training.sampling import column, draw, group_weights
from hemoscope_lab.training.white_views import WhiteViews

_SHRINKAGE = {"white": 0.03, "red": 0.03}
_STEPS = 1500
_CPU = torch.device("cpu")


def train(job: Job) -> None:
    torch.manual_seed(job.seed)
    models = load_models(job.models)
    for kind, normal_features in (("white", _white_features), ("red", _red_features)):
        fitted, held_out = (normal_features(job, models[kind], split) for split in ("train", "val"))
        net = fit_scorer(fitted.mean((2, 3)), held_out.mean((2, 3)), _SHRINKAGE[kind])
        export_model(
            net,
            {"features": held_out[:8]},
            ("score", "map"),
            job.out / f"{kind}_anomaly",
            tolerance=0.1,
            slot=f"{kind}_anomaly",
            name=f"{kind}_anomaly_v2",
            licence=LICENCE,
            input={"features_of": models[kind].card.sha256},
            trained={"command": "hemoscope-lab train anomaly", "normal_views": len(fitted), "seed": job.seed},
        )


def fit_scorer(normal: Tensor, held_out: Tensor, shrinkage: float) -> FeatureAutoencoder:
    """Train on one set of normal cells' pooled features, and take the mean and deviation from another."""
    net = FeatureAutoencoder(normal, shrinkage)
    optimizer = torch.optim.AdamW(net.parameters(), 3e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEPS)
    for _ in range(_STEPS):
        latent, residual = net.code(normal[torch.randint(len(normal), (256,))])
        optimizer.zero_grad()
        (residual.square().mean() + 0.5 * sliced_wasserstein(latent)).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        latent = net.code(normal)[0]
        net.latent_center, net.latent_whitening = latent.mean(0), whitening(latent, 0.01)
        net.usual_terms = net.terms(*net.code(held_out)).median(0).values * torch.tensor([1.0, 3.0])
        scores = net(held_out[:, :, None, None])[0]
        net.log_mean, net.log_deviation = scores.mean(), scores.std()
    return net.eval()


def _white_features(job: Job, model: Model, split: str) -> Tensor:
    examples = job.kept(real_white(job.data, split, max(job.size, 0.05) / (2 if split == "train" else 1)))
    seeds = range(job.seed, job.seed + max(60, round(600 * job.size)))
    examples = [example for example in examples + drawn_white(seeds) if example.label in (*NORMAL_WHITE, "neutrophil")]
    examples += reshaped_white(examples, seeds)
    views = WhiteViews(examples, np.stack([drawn_surroundings(seed) for seed in range(60)]), _CPU)
    groups = [(example.label, example.source) for example in examples]
    weights = group_weights(groups, lambda group, _: 0.2 if group[1] in (*CROWDED_SETS, "drawn") else 1.0, _CPU)
    return _features(lambda: model.alone.run(image=_array(views(draw(weights, 50), framed=False))), job, split, 3000)


def _red_features(job: Job, model: Model, split: str) -> Tensor:
    examples = real_red(job.data, job.models, job.size / 2, job.leave_out, split) + drawn_red(job.size / 60, job.seed)
    examples = [example for example in examples if example.shape == "normal"]
    images, references = column(examples, "image", _CPU), column(examples, "reference", _CPU)

    def batch() -> dict[str, np.ndarray]:
        rows = torch.randint(len(images), (50,))
        image, reference = red_views(images[rows], references[rows], SIZES_PX["red_expert"], RED_PX)
        return model.run(image=_array(resized(image, model.card.input["size_px"])), reference=_array(reference))

    return _features(batch, job, split, 12_000)


def _features(batch: Callable[[], dict[str, np.ndarray]], job: Job, split: str, count: int) -> Tensor:
    batches = max(2, round(count * min(job.size, 1) / 50 / (1 if split == "train" else 4)))
    return torch.from_numpy(np.concatenate([batch()["features"] for _ in range(batches)]))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().numpy()
