"""Crops and contact sheets."""
