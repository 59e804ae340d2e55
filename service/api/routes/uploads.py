"""Files that come in a form."""

from contextlib import AbstractContextManager
from pathlib import Path

from fastapi import UploadFile

from service import limits
from service.sent_files import sent_file


def name_of(file: UploadFile) -> str:
    return (file.filename or "file")[: limits.NAME_CHARACTERS]


def on_disk(file: UploadFile) -> AbstractContextManager[Path]:
    return sent_file(file.file.read(), name_of(file))
