"""Turns whatever users bring into a plain workflow, in the editor's format or the API's."""

from nodewright.reading.errors import NoWorkflowInMedia
from nodewright.reading.files import read_bytes, read_file
from nodewright.reading.json_text import dump
from nodewright.reading.messages import read_message

__all__ = ["NoWorkflowInMedia", "dump", "read_bytes", "read_file", "read_message"]
