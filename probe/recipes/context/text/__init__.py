"""The text side: the lexicon, and a word read in its caption."""
