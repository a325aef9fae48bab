"""A model's hidden layers in 8-bit integers, which CPUs run faster."""

import hashlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import onnx
from onnx import numpy_helper
from onnxruntime import quantization

from hemoscope.core.arrays import Floats
from hemoscope.models.card import MODEL_FILE, Card

Feed = Mapping[str, Floats]
_FEWEST_CHANNELS = 16  # the first layer and the heads stay in floats: they cost little, and rounding them costs most


def quantize(folder: Path, feeds: Sequence[Feed]) -> Card:
    """Rewrite the model in `folder`. `feeds` set each layer's range for good, so no result depends on its batch."""
    model, card = _in_full_precision(onnx.load(folder / MODEL_FILE)), Card.read(folder)
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, Path(scratch, MODEL_FILE))
        quantization.quantize_static(
            Path(scratch, MODEL_FILE),
            folder / MODEL_FILE,
            _Reader(feeds),
            nodes_to_quantize=_hidden_layers(model),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # with 8-bit weights, the sums overflow on CPUs that lack VNNI
            extra_options={"OpTypesToExcludeOutputQuantization": ["MatMul"]},
        )
    digest = hashlib.sha256((folder / MODEL_FILE).read_bytes()).hexdigest()
    card = replace(card, sha256=digest, trained=dict(card.trained) | {"precision": "int8"})
    card.write(folder)
    return card


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds: Sequence[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def _hidden_layers(model: onnx.ModelProto) -> list[str]:
    """A convolutional net's layers from the first wide one to the last; a transformer's or ConvNeXt's dense layers."""
    shapes, nodes = {weights.name: weights.dims for weights in model.graph.initializer}, model.graph.node
    wide = [
        index
        for index, node in enumerate(nodes)
        if node.op_type in ("Conv", "MatMul") and min(shapes.get(node.input[1], [0])[:2]) >= _FEWEST_CHANNELS
    ]
    if any(node.op_type == "LayerNormalization" for node in nodes):  # what runs between those needs floats' range
        return [nodes[index].name for index in wide if "blocks" in nodes[index].name]
    after = next(index for index in range(wide[-1] + 1, len(nodes)) if nodes[index].op_type not in ("Add", "Relu"))
    return [node.name for node in nodes[wide[0] : after] if node.op_type in ("Conv", "Add", "Relu", "Resize")]


def _in_full_precision(model: onnx.ModelProto) -> onnx.ModelProto:
    stored = {weights.name: weights for weights in model.graph.initializer}
    for node in [node for node in model.graph.node if node.op_type == "Cast" and node.input[0] in stored]:
        weights = stored[node.input[0]]
        weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype("float32"), node.output[0]))
        model.graph.node.remove(node)
    return model
