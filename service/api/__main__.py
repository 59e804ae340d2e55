"""Prints the OpenAPI file: python -m service.api > docs/openapi.json"""

import json

from service.api import create_app

print(json.dumps(create_app().openapi(), indent=1))
