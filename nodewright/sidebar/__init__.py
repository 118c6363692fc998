"""The extension that puts the chat into the sidebar of ComfyUI: its words, and putting it in place."""
