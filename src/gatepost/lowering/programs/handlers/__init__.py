"""Code for the programs whose arguments are a language. A spec names its handler, which is imported on first use."""
