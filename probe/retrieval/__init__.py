"""The one retrieval pipeline, and the stages that it composes."""
