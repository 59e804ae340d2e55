"""Where one query's time goes, beside the least that each stage could take on this machine."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import clients
from benchmarks.clients import Query
from benchmarks.reporting import table
from probe.encoders.text_features import TextEncoders
from service import Engine
from service.schemas import SearchQuery
from service.search import ranking


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def _bytes_per_millisecond() -> float:
    """How fast all cores read memory that no cache holds."""
    import torch

    block = torch.ones(1 << 27)
    return 4 * len(block) / min(milliseconds(block.sum) for _ in range(5))


def _matrix_bytes(reader: TextEncoders) -> list[int]:
    """One byte a weight, of each float32 encoder's linear layers."""
    from torch import nn

    networks = (reader.encoder.network, reader.tower.network if reader.tower else None)
    modules = (getattr(network, "module", nn.Identity()).named_modules() for network in networks)
    return [
        sum(m.weight.numel() for name, m in found if isinstance(m, nn.Linear) and "pooler" not in name)
        for found in modules
    ]


def report(directory: Path, queries: Sequence[Query], device: str) -> None:
    taken: dict[str, list[float]] = defaultdict(list)

    def timed(stage: str, work: Callable[[], object]) -> None:
        taken[stage].append(milliseconds(work))

    with Engine(directory, device) as engine, threadpool_limits(1, "blas"):
        searcher = engine.searcher()
        probe, reader, card = searcher.probe, searcher.encoder.reader, searcher.probe.card
        assert reader.tower and searcher.publication
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # As in the server.
        for fields in queries:
            query = SearchQuery(**fields)
            mentions, depth = [query.mention()], ranking.first_depth(query)
            timed("encoders", partial(reader.read, mentions))
            reading = reader.read(mentions)
            timed("probe", partial(probe.queries, reading))
            search = partial(searcher.index.search, probe.queries(reading))
            timed("index", partial(search, depth))
            timed(
                "records",
                partial(ranking.page, engine.collection, search(depth)[0], lambda n, s=search: s(n)[0], query),
            )
        faiss.omp_set_num_threads(threads)
        reference = TextEncoders.load(card.encoder, card.encoder_layers, card.text_tower, device, "torch")
        for fields in queries[:30]:
            timed("float32", partial(reference.read, [SearchQuery(**fields).mention()]))
        (shard,) = searcher.publication.index.details["shards"]
    with clients.running(directory, device=device) as server, server.connect() as connection:
        taken["whole"] = clients.latencies(server, queries)
        for _ in range(200):
            timed("health", lambda: (connection.request("GET", "/healthz"), connection.getresponse().read()))
    rate, median = _bytes_per_millisecond(), {stage: float(np.median(times)) for stage, times in taken.items()}
    lists = shard["lists"]
    read = {
        "encoders": sum(_matrix_bytes(reference)),
        "probe": sum(
            probe.tensors[name].nbytes for name in ("text_projection", "word_map", "caption_map", "query_basis")
        ),
        "index": shard["width"] * (4 * lists + shard["rows"] * shard["probes"] / lists),
    }
    names = {
        "encoders": f"Both text encoders (in float32: {median['float32']:.1f})",
        "probe": "The probe",
        "index": f"The index ({shard['probes']} of {lists} lists) and rescoring",
    }
    rows = [
        [names[stage], f"{median[stage]:.2f}", f"{size / rate:.2f}", f"reading {size / 1e6:.0f} MB"]
        for stage, size in read.items()
    ]
    rows += [
        ["Records", f"{median['records']:.2f}", "", ""],
        ["HTTP alone (`/healthz`)", f"{median['health']:.2f}", "", ""],
        ["A whole request", f"{median['whole']:.2f}", "", ""],
    ]
    table(("Stage", "Median ms", "Floor", f"The floor is (memory: {rate / 1e6:.0f} GB/s)"), rows)
