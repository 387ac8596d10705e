"""Bias and variance for one scenario."""
