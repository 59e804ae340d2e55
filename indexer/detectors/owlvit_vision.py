"""OWL-ViT's vision tower, with its weights rearranged for inference."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PIXEL_MEAN = torch.tensor([0.48145466, 0.4578275, 0.40821073])
PIXEL_DEVIATION = torch.tensor([0.26862954, 0.26130258, 0.27577711])
_QUICK_GELU = 1.702  # x * sigmoid(1.702 x) is silu(1.702 x) / 1.702: one pass, with the factor in the weights.


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, rows: int) -> None:
        self.weight, self.bias = weight.detach().to(dtype), bias.detach().to(dtype)
        # On x86, oneDNN with weights that are laid out once beats the stock product.
        self.packed = weight.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, rows)

    def __call__(self, inputs: Tensor) -> Tensor:
        inputs = inputs.to(self.bias.dtype)
        if self.packed:
            outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
            return outputs
        return F.linear(inputs, self.weight, self.bias)


class _Block:
    """The residual stream stays in float32; only the matrix products are in half precision."""

    def __init__(self, layer: Any, dtype: torch.dtype, rows: int) -> None:
        attention, first, second = layer.self_attn, layer.mlp.fc1, layer.mlp.fc2
        scaled = [(attention.q_proj, attention.head_dim**-0.5), (attention.k_proj, 1), (attention.v_proj, 1)]
        self.heads: int = attention.num_heads
        self.norms: tuple[nn.Module, nn.Module] = (layer.layer_norm1, layer.layer_norm2)
        self.qkv = _Linear(
            torch.cat([part.weight * scale for part, scale in scaled]),
            torch.cat([part.bias * scale for part, scale in scaled]),
            dtype,
            rows,
        )
        self.mix = _Linear(attention.out_proj.weight, attention.out_proj.bias, dtype, rows)
        self.widen = _Linear(first.weight * _QUICK_GELU, first.bias * _QUICK_GELU, dtype, rows)
        self.narrow = _Linear(second.weight / _QUICK_GELU, second.bias, dtype, rows)

    def __call__(self, states: Tensor) -> Tensor:
        query, key, value = self.qkv(self.norms[0](states)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if query.is_cpu and query.dtype == torch.bfloat16:  # The fused CPU kernel takes twice as long in bfloat16.
            attended = (query @ key.transpose(-1, -2)).softmax(-1) @ value
        else:
            attended = F.scaled_dot_product_attention(query, key, value, scale=1.0)
        states += self.mix(attended.transpose(1, 2).flatten(2))
        states += self.narrow(F.silu(self.widen(self.norms[1](states)), inplace=True))
        return states


class VisionTower:
    """Gives what `OwlViTForObjectDetection.image_embedder` gives, for RGB bytes of the model's own size."""

    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        vision = model.owlvit.vision_model
        if vision.config.hidden_act != "quick_gelu":
            raise ValueError(f"the activation {vision.config.hidden_act} is not OWL-ViT's")
        kernel = vision.embeddings.patch_embedding.weight
        self._patch: int = kernel.shape[-1]
        self._positions: Tensor = vision.embeddings.position_embedding.weight
        self._class_token: Tensor = vision.embeddings.class_embedding
        rows = len(self._positions)
        self._mean = (255 * PIXEL_MEAN).to(kernel.device)
        kernel = kernel.permute(0, 2, 3, 1) / (255 * PIXEL_DEVIATION).to(kernel.device)
        self._embed = _Linear(kernel.flatten(1), kernel.new_zeros(len(kernel)), dtype, rows)
        self._blocks = [_Block(layer, dtype, rows) for layer in vision.encoder.layers]
        self._norms: tuple[nn.Module, ...] = (vision.pre_layernorm, vision.post_layernorm, model.layer_norm)

    def __call__(self, pixels: Tensor) -> Tensor:
        """(photos, height, width, 3) bytes to (photos, boxes, width) tokens."""
        tiles = pixels.unflatten(2, (-1, self._patch)).unflatten(1, (-1, self._patch)).transpose(2, 3)
        patches = self._embed((tiles.contiguous() - self._mean).flatten(3).flatten(1, 2)).float()
        states = torch.cat([self._class_token.expand(len(pixels), 1, -1), patches], dim=1)
        states = self._norms[0](states + self._positions)
        for block in self._blocks:
            states = block(states)
        states = self._norms[1](states)
        tokens: Tensor = self._norms[2](states[:, 1:] * states[:, :1])
        return tokens
