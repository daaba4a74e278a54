"""ELF files: reading them, checking objects, libraries and packages, and measuring reach."""
