"""The probing method as one resumable run, with its tables, findings and report."""
