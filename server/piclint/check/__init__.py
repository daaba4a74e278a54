"""The source pipeline: files in, findings and a ledger out."""
