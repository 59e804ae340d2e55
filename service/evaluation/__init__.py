"""Measuring a collection's search."""

from service.evaluation.boxes.evaluating import evaluate_boxes
from service.evaluation.recall import evaluate
from service.evaluation.schemas import EvaluationQuery, EvaluationRequest, EvaluationResult, Outcome

__all__ = ["EvaluationQuery", "EvaluationRequest", "EvaluationResult", "Outcome", "evaluate", "evaluate_boxes"]
