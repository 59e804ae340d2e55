"""The page in a browser. A package, so that its tests can share one browser and its servers."""
