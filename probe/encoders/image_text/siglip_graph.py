"""SigLIP's text tower as an ONNX graph, built straight from its weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from probe.encoders.image_text.base import TowerShape
from probe.encoders.image_text.padding import PaddingModel
from probe.encoders.onnx.quantising import MICROSOFT


class _Builder:
    def __init__(self, weight: Callable[[str], np.ndarray], shape: TowerShape, padding: PaddingModel | None) -> None:
        self._weight, self._shape, self._padding = weight, shape, padding
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[onnx.TensorProto] = []

    def constant(self, value: np.ndarray) -> str:
        self.tensors.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(self.tensors)}"))
        return str(self.tensors[-1].name)

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def product(self, inputs: str, name: str) -> str:
        return self.node("MatMul", inputs, self.constant(self._weight(f"{name}.weight").T))

    def bias(self, name: str) -> str:
        return self.constant(self._weight(f"{name}.bias"))

    def linear(self, inputs: str, name: str) -> str:
        return self.node("Add", self.product(inputs, name), self.bias(name))

    def norm(self, inputs: str, name: str) -> str:
        scale = self.constant(self._weight(f"{name}.weight"))
        return self.node("LayerNormalization", inputs, scale, self.bias(name), epsilon=self._shape.epsilon)

    def last_token(self, states: str) -> str:
        return self.node("Gather", states, self.constant(np.array([-1])), axis=1)

    def keys_or_values(self, normed: str, number: int, side: int) -> str:
        """Keys (side 0) or values, with those of the padding that is not computed: (texts, heads, length, width)."""
        name, heads = f"encoder.layers.{number}.self_attn.{'kv'[side]}_proj", self._shape.heads
        if self._padding is None:
            return self.linear(normed, name)
        mixing, bias = self._padding.mixing[number, side], self._weight(f"{name}.bias").reshape(heads, 1, -1)
        kept = mixing.shape[-1]
        whole = np.concatenate([np.broadcast_to(np.eye(kept, dtype=np.float32), (heads, kept, kept)), mixing], axis=1)
        offsets = (
            np.pad(self._padding.offsets[number, side], ((0, 0), (kept, 0), (0, 0))) + whole.sum(2)[..., None] * bias
        )
        split = self.node("Reshape", self.product(normed, name), self.constant(np.array([0, 0, heads, -1])))
        mixed = self.node("MatMul", self.constant(whole), self.node("Transpose", split, perm=[0, 2, 1, 3]))
        return self.node("Add", mixed, self.constant(offsets))

    def layer(self, states: str, number: int) -> str:
        """The last layer is computed for the last token alone, which is the one that is pooled."""
        name = f"encoder.layers.{number}"
        normed = query_inputs = self.norm(states, f"{name}.layer_norm1")
        if number == self._shape.layers - 1:
            states, query_inputs = self.last_token(states), self.last_token(normed)
        queries = self.linear(query_inputs, f"{name}.self_attn.q_proj")
        keys, values = (self.keys_or_values(normed, number, side) for side in (0, 1))
        attended = self.node("MultiHeadAttention", queries, keys, values, num_heads=self._shape.heads, domain=MICROSOFT)
        states = self.node("Add", states, self.linear(attended, f"{name}.self_attn.out_proj"))
        wide = self.product(self.norm(states, f"{name}.layer_norm2"), f"{name}.mlp.fc1")
        wide = self.node("FastGelu", wide, self.bias(f"{name}.mlp.fc1"), domain=MICROSOFT)
        return self.node("Add", states, self.linear(wide, f"{name}.mlp.fc2"))


def siglip_graph(
    weight: Callable[[str], np.ndarray], shape: TowerShape, padding: PaddingModel | None
) -> onnx.ModelProto:
    """From `tokens`, the embedded ids, to `pooled` and the states `early` and `late`."""
    graph, positions = _Builder(weight, shape, padding), weight("embeddings.position_embedding.weight")
    positions = positions[padding.kept] if padding else positions
    states = [graph.node("Add", "tokens", graph.constant(positions))]
    for number in range(shape.layers):
        states.append(graph.layer(states[-1], number))
    bias = graph.constant(weight("head.bias") + (padding.correction if padding else 0))
    graph.node("Add", graph.product(graph.norm(states[-1], "final_layer_norm"), "head"), bias, output="pooled")
    for name, layer in zip(("early", "late"), shape.state_layers, strict=True):
        graph.node("Identity", states[layer], output=name)
    inputs = [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, ["texts", *positions.shape])]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("pooled", "early", "late")]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    whole = helper.make_graph(graph.nodes, "siglip", inputs, outputs, graph.tensors)
    return helper.make_model(whole, opset_imports=opsets, ir_version=9)
