"""Instructions with no arguments that are often written as bytes, for the sake of old assemblers."""

ENCODINGS = {
    bytes.fromhex(code): mnemonic
    for mnemonic, code in {
        "cpuid": "0fa2",
        "rdtsc": "0f31",
        "rdtscp": "0f01f9",
        "rdmsr": "0f32",
        "rdpmc": "0f33",
        "xgetbv": "0f01d0",
        "rdpkru": "0f01ee",
    }.items()
}
