"""The kernels for a CPU, in Numba. Importing this folder, or its `memory`, does not import Numba."""
