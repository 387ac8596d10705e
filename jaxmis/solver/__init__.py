"""The first sign change of a function of one scenario."""
