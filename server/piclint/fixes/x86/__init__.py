"""The strategies that need to know x86."""
