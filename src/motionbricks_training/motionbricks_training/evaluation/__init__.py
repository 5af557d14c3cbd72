"""The figures of docs/benchmarks.md, measured on held-out motion and on rollouts."""
