"""The text tower of a SigLIP or CLIP model: a vector for a whole text, and states for its tokens."""
