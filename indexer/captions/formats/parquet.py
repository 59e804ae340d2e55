"""Parquet, such as Hugging Face's metadata.parquet."""

from indexer.captions.formats.columns import read_records
from indexer.captions.formats.document import Captioned, Document
from store.errors import MissingExtraError


def recognises(document: Document) -> bool:
    return document.path.suffix.lower() == ".parquet"


def read(document: Document) -> Captioned:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise MissingExtraError("Reading Parquet", "parquet") from None
    try:
        with pyarrow.parquet.ParquetFile(document.path) as file:
            records = (record for batch in file.iter_batches(batch_size=256) for record in batch.to_pylist())
            yield from read_records(document, file.schema_arrow.names, records)
    except pyarrow.ArrowException as error:
        raise document.error(f"it cannot be read as Parquet ({error})") from None
