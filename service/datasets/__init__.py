"""Finding every likely match of some queries, and writing the matches as a data set.

The modules here are private; `wordpatch` exports `find` and its types.
"""
