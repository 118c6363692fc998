"""A stand-in Comfy Registry on loopback."""

import json

from ingest.registry import PAGE_SIZE
from tests.support.installing import FileServer


class StandInRegistry(FileServer):
    def publish(self, pack, version, *pages, repository=""):
        """Each page is a list of `entry`s. The version that is published last is the latest."""
        about = {"id": pack, "repository": repository, "latest_version": {"version": version}}
        self.add(f"nodes/{pack}", json.dumps(about).encode())
        for number, entries in enumerate(pages, 1):
            self.add(
                f"nodes/{pack}/versions/{version}/comfy-nodes?limit={PAGE_SIZE}&page={number}",
                json.dumps({"comfy_nodes": entries, "totalNumberOfPages": len(pages)}).encode(),
            )


def entry(name, **inputs):
    return {
        "comfy_node_name": name,
        "input_types": json.dumps({"required": {"image": ["IMAGE"], **inputs}}),
        "return_types": '["IMAGE"]',
        "return_names": '["picture"]',
    }
