"""Talks to the real team of agents, without a browser."""

import asyncio
import json

import httpx

from agents.team import Request, run_turn
from nodewright.graph.workflow import Workflow
from tests.support.workflows import catalog
from tools.runtime.events import Report


async def queue_in_editor(comfyui, prompt, *, interrupt=False):
    """Run a job as another program does, and wait for its end."""
    async with httpx.AsyncClient(base_url=comfyui.url, trust_env=False) as http, asyncio.timeout(60):
        job = (await http.post("/prompt", json={"prompt": prompt, "client_id": "editor"})).json()["prompt_id"]
        while job not in comfyui.history:
            if interrupt:
                await http.post("/interrupt", json={})
            await asyncio.sleep(0.02)


class Chat:
    def __init__(self, services, *, user="ann", name="chat", editor=None, **settings):
        self.services, self.user, self.name, self.settings = services, user, name, settings
        self.store = services.store.chat(user, name)
        self.editor, self.events = editor, []

    def request(self, message="", workflow=None, *, files=(), orders=()):
        files = [*([("mine.json", json.dumps(workflow).encode())] if workflow else []), *files]
        return Request(
            self.user, self.name, message, files, orders, settings=self.settings, editor=self.editor
        )

    async def send(self, message="", workflow=None, **more):
        """The Answer. `events` then has all that led to it."""
        self.events = [
            event async for event in run_turn(self.services, self.request(message, workflow, **more))
        ]
        return self.answer

    async def press(self, label):
        """The one button of the last answer whose label starts so."""
        [choice] = [choice for choice in self.choices if choice.label.en.startswith(label)]
        return await self.send(choice.label.en, orders=choice.orders)

    @property
    def answer(self):
        return self.events[-1]

    @property
    def choices(self):
        return [choice for part in self.answer.parts for choice in getattr(part, "choices", ())]

    @property
    def labels(self):
        return [choice.label.en for choice in self.choices]

    @property
    def report(self):
        return next(part for part in self.answer.parts if isinstance(part, Report))

    @property
    def document(self):
        return self.store.current().document

    def inputs(self, node_id):
        return Workflow(self.document, catalog()).to_api()[node_id]["inputs"]
