"""ONNX files with their cards."""
