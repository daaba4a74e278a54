"""32-bit ARM, with Thumb."""
