"""A trained network as a model folder: ONNX, checked against torch, with its card."""

import copy
import hashlib
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from hemoscope.models.card import MODEL_FILE, Card
from hemoscope.models.session import open_session

_SMALLEST_PACKED = 1024  # values; packing smaller tensors saves nothing


def export_model(
    net: torch.nn.Module,
    example: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    folder: Path,
    *,
    any_size: bool = False,
    tolerance: float = 0.02,
    **card: Any,
) -> Card:
    """Write `folder/model.onnx` and its card, whose fields other than the hash are the keywords.

    `example` holds `forward`'s arguments in order, by their ONNX names. The batch is of any length, and with `any_size`
    so are the height and width. Weights are stored in half precision and computed with in full.
    """
    net = copy.deepcopy(net).float().cpu().eval()
    inputs = {name: tensor.float().cpu().contiguous() for name, tensor in example.items()}
    axes = {0: "n", 2: "height", 3: "width"} if any_size else {0: "n"}
    path = folder / MODEL_FILE
    folder.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, and ten times quicker than its successor
        torch.onnx.export(
            net,
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=dict.fromkeys(inputs, axes) | {name: {0: "n"} for name in outputs},
            opset_version=20,
            dynamo=False,
        )
    content = _in_half_precision(onnx.load(path)).SerializeToString()
    path.write_bytes(content)
    _check_parity(net, inputs, content, tolerance)
    written = Card(sha256=hashlib.sha256(content).hexdigest(), **card)
    written.write(folder)
    return written


def _in_half_precision(model: onnx.ModelProto) -> onnx.ModelProto:
    for weights in model.graph.initializer:
        values = numpy_helper.to_array(weights)
        if values.dtype == np.float32 and values.size >= _SMALLEST_PACKED and np.abs(values).max() < 6e4:
            name = weights.name
            weights.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    return model


def _check_parity(net: torch.nn.Module, inputs: Mapping[str, torch.Tensor], content: bytes, tolerance: float) -> None:
    with torch.no_grad():
        expected = net(*inputs.values())
    session = open_session(content, threads=1)
    actual = session.run(None, {given.name: inputs[given.name].numpy() for given in session.get_inputs()})
    for ours, theirs in zip([expected] if isinstance(expected, torch.Tensor) else expected, actual, strict=True):
        error = np.abs(ours.numpy() - theirs).mean() / (np.abs(theirs).mean() + 1e-3)
        if not error <= tolerance:
            raise RuntimeError(f"the exported model differs from torch by {error:.1%}")
