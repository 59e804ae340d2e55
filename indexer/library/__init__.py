"""Comparing a folder of photos with a collection: what is new, changed, moved, gone or only away.

Nothing here writes. `plan.plan_folder` gives the result, and `indexer.folder` carries it out.
Files are absolute paths in plain strings, which are several times quicker than `Path` in a large library.
"""
