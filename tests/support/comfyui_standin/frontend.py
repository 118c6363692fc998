"""The stand-in with ComfyUI's real editor in front of it, and the scripts of the packs in its `custom_nodes`."""

from importlib.resources import files
from pathlib import Path

from aiohttp import web

from tests.support.comfyui_standin.routes import Routes, answer
from tests.support.comfyui_standin.server import StandIn

STATIC = Path(str(files("comfyui_frontend_package") / "static"))


class EditorRoutes(Routes):
    def application(self):
        app = super().application()
        app.add_routes([web.get("/settings", self.settings), web.get("/extensions", self.extensions)])
        app.add_routes(web.post(path, self.forget) for path in ("/settings", "/settings/{name}"))
        app.add_routes(web.get(path, self.canned(reply)) for path, reply in _EMPTY.items())
        # The editor asks for everything under /api.
        routes = [route for route in app.router.routes() if route.method != "HEAD"]
        app.add_routes(web.route(r.method, f"/api{r.resource.canonical}", r.handler) for r in routes)
        app.add_routes(web.static(f"/extensions/{name}", folder) for name, folder in self.web_folders.items())
        app.add_routes([web.get("/", self.page), web.static("/", STATIC)])
        return app

    @property
    def web_folders(self):
        return {folder.parent.name: folder for folder in Path(self.knobs.root).glob("custom_nodes/*/web")}

    async def page(self, _):
        return web.FileResponse(STATIC / "index.html")

    async def extensions(self, _):
        scripts = ((name, path) for name, folder in self.web_folders.items() for path in folder.glob("*.js"))
        return answer([f"/extensions/{name}/{path.name}" for name, path in scripts])

    async def settings(self, _):
        return answer(self.knobs.settings)

    async def forget(self, _):
        return web.Response()

    @staticmethod
    def canned(reply):
        async def handle(_):
            return answer(reply)

        return handle


_EMPTY = {"/i18n": {}, "/features": {}, "/embeddings": [], "/workflow_templates": {}, "/global_subgraphs": {}}


class StandInWithEditor(StandIn):
    """`settings` are the editor's, the same for every page. Like ComfyUI, it finds new packs at a restart."""

    routes = EditorRoutes

    def __init__(self, *given, **options):
        super().__init__(*given, **options)
        # The bundled catalog leaves out what the editor requires.
        for name, node in self.object_info.items():
            self.object_info[name] = {"name": name, "description": "", "output_node": False} | node
        self.settings = {
            "Comfy.TutorialCompleted": True,
            "Comfy.Locale": "en",
            "Comfy.Minimap.Visible": False,
        }
