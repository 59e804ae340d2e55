"""Comparing a folder of photos with a collection: what is new, changed, moved, gone or only away.

Nothing here writes. `plan.plan_folder` gives the result, and `indexer.folder` carries it out.
"""
