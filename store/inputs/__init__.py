"""Reading the text files, tables and documents that users hand in."""
