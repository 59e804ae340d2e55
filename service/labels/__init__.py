"""Reading a file of people's boxes, for audits, evaluation and training."""

from service.labels.reading import read_instances

__all__ = ["read_instances"]
