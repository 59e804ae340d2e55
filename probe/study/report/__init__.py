"""The results as tables, plots, pages and CSV."""
