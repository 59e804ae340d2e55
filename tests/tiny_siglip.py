"""Small random image-text models, with both towers, an image processor and a tokenizer."""

from tests.tiny import save_tokenizer

SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SIZES | {"image_size": 64, "patch_size": 16}


def text_config(folder):
    count = save_tokenizer(folder, 16)
    ends = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": count - 1}
    return SIZES | ends | {"vocab_size": count, "max_position_embeddings": 16}


def save_siglip(folder, seed=0):
    import torch
    from transformers import SiglipConfig, SiglipImageProcessorPil, SiglipModel

    torch.manual_seed(seed)
    model = SiglipModel(SiglipConfig(text_config=text_config(folder), vision_config=VISION))
    return _save(model, SiglipImageProcessorPil(size={"height": 64, "width": 64}, resample=2), folder)


def save_clip(folder, seed=0):
    import torch
    from transformers import CLIPConfig, CLIPImageProcessorPil, CLIPModel

    torch.manual_seed(seed)
    model = CLIPModel(CLIPConfig(text_config=text_config(folder), vision_config=VISION, projection_dim=24))
    return _save(model, CLIPImageProcessorPil(size={"shortest_edge": 64}, crop_size=64), folder)


def _save(model, processor, folder):
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):  # They start at zero, which would hide a bias that is left out.
            parameter.data.normal_(std=0.05)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
