"""Checking a data set's labels against what the probe sees.

The modules here are private; `wordpatch` exports `audit` and its types.
"""
