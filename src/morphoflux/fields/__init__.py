"""Numba kernels and the calculus of fields."""
