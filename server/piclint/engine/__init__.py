"""The pipeline: files in, findings out."""
