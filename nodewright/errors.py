"""The one exception tree. Other libraries' errors are translated at the boundary."""

from nodewright.text import Text


class NodewrightError(Exception):
    """A failure that the user can understand: it names the cause and, where it can, what to do."""

    def __init__(self, text: Text) -> None:
        super().__init__(text.en)
        self.text = text


class InputError(NodewrightError):
    """A file, a paste or a setting cannot be used."""


class EditError(NodewrightError):
    """An edit does not fit the workflow. Nothing was changed."""


class ComfyUIError(NodewrightError):
    """ComfyUI cannot be reached, or its answer cannot be used."""


class ModelError(NodewrightError):
    """The language model cannot be reached, or its answer cannot be used."""


class StoreError(NodewrightError):
    """Something could not be saved or loaded."""
