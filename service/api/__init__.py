"""The REST API and the page."""

from service.api.app import create_app

__all__ = ["create_app"]
