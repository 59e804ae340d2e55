"""Segmenters for tests: a random SAM 2 that sees 64 pixels, and a stand-in that outlines whatever is red."""

import numpy as np
from PIL import Image


def save_sam(folder):
    import torch
    from transformers import Sam2Config, Sam2Model

    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "image_size": [64, 64],
        "blocks_per_stage": [1, 1, 1, 1],
        "embed_dim_per_stage": [8, 16, 32, 64],
        "num_attention_heads_per_stage": [1, 1, 1, 1],
        "window_size_per_stage": [4, 2, 2, 2],
        "global_attention_blocks": [],
    }
    vision = {
        "backbone_config": backbone,
        "backbone_channel_list": [64, 32, 16, 8],
        "backbone_feature_sizes": [[16, 16], [8, 8], [4, 4]],
        "fpn_hidden_size": 32,
    }
    torch.manual_seed(0)
    config = Sam2Config(
        vision_config=vision,
        prompt_encoder_config={"hidden_size": 32, "image_size": 64},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 32, "num_attention_heads": 2, "iou_head_hidden_dim": 8},
        initializer_range=0.2,
    )
    Sam2Model(config).save_pretrained(folder)
    return str(folder)


class RedSegmenter:
    """Its masks are as coarse as SAM 2's. `calls` has the number of boxes of each picture that it was shown."""

    side = 1024

    def __init__(self):
        self.calls = []

    def masks(self, image, boxes, pause):
        assert ((boxes >= 0) & (boxes <= 1)).all()
        self.calls.append(len(boxes))
        pause()
        pixels = np.asarray(image.resize((256, 256), Image.Resampling.BILINEAR), np.float32)
        return [(pixels[..., 0] - pixels[..., 1]) / 255 - 0.5] * len(boxes)
