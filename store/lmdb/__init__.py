"""The records in LMDB.

From the bottom up: `environment` opens the files, `database` runs transactions, `codec` has the bytes, `tables` reads
rows, `editing` writes them, and `mutations` makes a writer's changes out of those.
"""
