"""Neural networks on the CPU, for reading text and for detectors.

The onnx package could read and write their files, but is large and takes a second to import. The field
numbers here are those of its onnx.proto.
"""
