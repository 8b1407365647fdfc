"""The charts of a report, as plain values. Only `canvas`, which draws them, imports Matplotlib."""
