"""A server's settings. Each can come from the environment, as WORDPATCH_ and its name in capitals."""

import re
from pathlib import Path

from pydantic import Field, HttpUrl, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

_ORIGIN = re.compile(r"https?://[^/?#@*]+/?", re.IGNORECASE)


class Settings(BaseSettings):
    # Compose passes unset variables as empty ones, and an empty key must not count as a key.
    model_config = SettingsConfigDict(env_prefix="WORDPATCH_", env_ignore_empty=True)

    collection: Path = Path("collection")
    device: str = "auto"
    runtime: str = "auto"
    read_key: SecretStr | None = None
    write_key: SecretStr | None = None
    allowed_hosts: str = ""  # Names or patterns such as *.example.org, separated by commas.
    allowed_origins: str = ""  # Such as https://app.example.org, separated by commas.
    originals: bool = False
    max_body_bytes: int = Field(4 << 20, ge=1)
    max_upload_bytes: int = Field(32 << 20, ge=1)
    max_upload_pixels: int = Field(50_000_000, ge=1)
    max_queue: int = Field(512, ge=1)
    max_jobs: int = Field(8, ge=1)
    writer_wait: float = Field(10.0, ge=0)
    access_log: bool = True

    @field_validator("allowed_origins")
    @classmethod
    def _spelled_as_browsers_do(cls, listed: str) -> str:
        entries = listed.replace(",", " ").split()
        if wrong := [entry for entry in entries if not _ORIGIN.fullmatch(entry)]:
            raise ValueError(f"'{wrong[0]}' is no origin. Write each in full, such as http://localhost:5173")
        return ",".join(str(HttpUrl(entry)).removesuffix("/") for entry in entries)
