"""The box for each thing that a caption names in one photo.

The modules here are private; `wordpatch` exports `ground` and its types.
"""
