"""The language server: one file for each request or job, and no analysis."""
