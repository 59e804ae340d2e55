"""Vision transformers with their weights rearranged for inference. OWL-ViT, SigLIP and CLIP share these parts."""
