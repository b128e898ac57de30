"""Measures tb-varhide beside its baselines. docs/performance.md has the method and the figures."""
