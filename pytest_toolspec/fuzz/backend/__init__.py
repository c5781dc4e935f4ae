"""The API's side of a call. It reads raw requests by the spec, and knows nothing of tools."""

from pytest_toolspec.fuzz.backend.decoder import Decoder, Received, find_operation

__all__ = ["Decoder", "Received", "find_operation"]
