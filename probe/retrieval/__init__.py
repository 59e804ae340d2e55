"""The one retrieval pipeline: retrieve, rescore, calibrate, de-duplicate, page."""
