"""Killing writers and filling their disk, to show that nothing committed is lost."""

import os

# A fork has none of its parent's threads, so the libraries must keep no pool of them.
os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
