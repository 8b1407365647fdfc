"""The charts of a report as plain values, and `canvas`, which draws them."""
