"""Exporting a text model to ONNX."""

import io
import warnings

import onnx
import torch


def export(module: torch.nn.Module) -> onnx.ModelProto:
    ids = torch.ones((2, 7), dtype=torch.int64)
    mask = torch.tensor([[1] * 7, [1] * 5 + [0] * 2])
    axes = {name: {0: "batch", 1: "tokens"} for name in ("ids", "mask", "early", "last")}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer doubts its result, so the caller checks it on other shapes.
        torch.onnx.export(
            module,
            (ids, mask),
            buffer,  # type: ignore[arg-type]
            input_names=["ids", "mask"],
            output_names=["early", "last"],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())
