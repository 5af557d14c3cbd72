"""The speed figures of docs/benchmarks.md, a module for each part of `motionbricks bench`."""
