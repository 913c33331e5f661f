"""Download a model and convert it to int8 ONNX."""
