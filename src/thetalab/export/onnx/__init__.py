"""A predictor as one ONNX graph."""
