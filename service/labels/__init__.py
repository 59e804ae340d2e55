"""Reading a file of people's boxes, for audits, evaluation and training."""

from service.labels.reading import read_instances, spoken_name

__all__ = ["read_instances", "spoken_name"]
