"""Routes that help to fill in a search."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel

from service import limits
from service.api.scheduling.clients import client_of, while_connected
from service.api.state import Server
from service.operations.suggestions import MAX_FOLDERS, Label, Suggestions, labels_like, suggest
from service.search.searcher import Pause

router = APIRouter(tags=["suggestions"])


class LabelList(BaseModel):
    labels: list[Label]


class FolderList(BaseModel):
    folders: list[str]


@router.get("/v1/suggestions")
def get_suggestions(server: Server) -> Suggestions:
    """Labels and folders to filter by, and queries to try."""
    return suggest(server.engine.collection, server.catalogue)


@router.get("/v1/labels")
async def get_labels(
    like: Annotated[str, Query(min_length=1, max_length=limits.NAME_CHARACTERS)], request: Request, server: Server
) -> LabelList:
    """The collection's labels that a typed one may mean, best first."""

    def find(pause: Pause) -> LabelList:
        return LabelList(labels=labels_like(like, server.catalogue.label_counts(pause), server.engine))

    return await while_connected(request, server.scheduler.run(client_of(request), find))


@router.get("/v1/folders")
def get_folders(server: Server, like: Annotated[str, Query(max_length=limits.NAME_CHARACTERS)] = "") -> FolderList:
    """The folders with that text in their path, ignoring case. Of very many, the shallowest."""
    return FolderList(folders=server.catalogue.folders(MAX_FOLDERS, like))
