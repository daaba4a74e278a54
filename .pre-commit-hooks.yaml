- id: piclint
  name: piclint
  description: Find position-independent code faults in inline assembly and assembly files
  entry: piclint check --force-exclude
  language: python
  files: '\.(c|i|ii|cc|cp|cpp|cxx|c\+\+|C|CPP|h|hh|hpp|hxx|h\+\+|H|inc|inl|ipp|tcc|S|sx|s|asm|nasm|nas|ASM|NAS|pas|pp|lpr|dpr|PAS)$'
  require_serial: true
