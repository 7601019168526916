"""The `tf`, `tf_type`, `tf_executor` and `tf_device` dialects, on xDSL's classes."""
