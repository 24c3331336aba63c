"""A stand-in for Confluent's Schema Registry, for the sandbox and for tests. It needs only the standard library.

It keeps schemas as they were given: it neither parses them nor judges their compatibility.
"""
