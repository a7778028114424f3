"""numba set-up, and general kernels: bits, arrays, hashing, sorting and counting."""
