"""What `wordpatch train` learns of a collection. tools/fitting/ fits the rest."""
