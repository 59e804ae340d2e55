"""Text models in ONNX Runtime: the fastest on a CPU, and once cached they start without PyTorch."""
