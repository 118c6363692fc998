"""What the sidebar asks before it shows the chat, and the page on which the user pairs an editor."""

from html import escape
from typing import Annotated, Any
from urllib.parse import urlencode

from chainlit.auth import get_current_user
from fastapi import APIRouter, Body, Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from agents.language import chosen_language
from nodewright.errors import NodewrightError
from nodewright.security.pairing import is_paired, origin_of, pair, paired, unpair
from nodewright.text import Language, language_of, msg
from tools.runtime.services import Services
from ui.editor import PROTOCOL
from ui.guard import PAIRING_PATH, STATUS_PATH, can_frame
from ui.login import has_logins, user_of

_QUESTION = msg("Pair Nodewright with this ComfyUI?")
_MEANING = msg(
    "The page at this address may then show your chats, start repairs, and get the workflows that Nodewright "
    "makes. Pair it only if it is your ComfyUI, and you just asked for this in its sidebar."
)
_DONE = msg("Paired. You can go back to ComfyUI.")
_LIST = msg("Paired editors")
_NONE = msg("No editor is paired.")
_PAIR, _UNPAIR = msg("Pair"), msg("Unpair")
_OWNERS = msg("Only the owner can unpair {origin}.")

_PAGE = """<!doctype html>
<html lang="{language}"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Nodewright</title><link rel="icon" href="/public/favicon.svg"><link rel="stylesheet" href="/public/pairing.css">
<script type="module" src="/public/pairing.js"></script>
<main><img src="/public/icon.svg" alt="">{body}<p role="alert"></p></main></html>"""


def install(services: Services) -> None:
    from chainlit.server import app

    # Ahead of Chainlit's own routes, the last of which answers every address.
    app.router.routes[:0] = routes(services).routes


def routes(services: Services) -> APIRouter:
    router = APIRouter()

    def language_for(user: str, locale: str) -> Language:
        return chosen_language(services.settings(user)) or language_of(locale)

    @router.get(STATUS_PATH)
    def status(request: Request, origin: str = "") -> Response:
        """An editor can ask only about itself, and an unpaired one gets an empty answer. The chat's page names one."""
        origin = request.headers.get("origin", origin)
        headers = {
            "Access-Control-Allow-Origin": "*",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Cache-Control": "no-store",
        }
        if not is_paired(user_of(request), origin):
            return Response(status_code=204, headers=headers)
        facts = {"protocol": PROTOCOL, "login": has_logins(), "frame": can_frame(origin)}
        return JSONResponse(facts, headers=headers)

    @router.get(PAIRING_PATH)
    def page(request: Request, origin: str = "", language: str = "") -> Response:
        if (user := user_of(request)) is None:
            # public/bridge.js comes back here after the login.
            return RedirectResponse(f"/login?{urlencode({'pair': origin})}")
        spoken = language_for(user, language or request.headers.get("accept-language", "").split(",")[0])
        try:
            body, code = (_offer(user, origin_of(origin), spoken) if origin else _list(user, spoken)), 200
        except NodewrightError as error:
            body, code = _tag("p", error.text.to(spoken)), 400
        return HTMLResponse(_PAGE.format(language=spoken, body=body), code, {"Cache-Control": "no-store"})

    @router.post(PAIRING_PATH, status_code=204)
    def change(
        user: Annotated[Any, Depends(get_current_user)],
        origin: Annotated[str, Body()],
        wanted: Annotated[bool, Body()],
        language: Annotated[str, Body()] = "",
    ) -> None:
        """The guard has refused any page but our own."""
        try:
            (pair if wanted else unpair)(user.identifier, origin)
        except NodewrightError as error:
            raise HTTPException(400, error.text.to(language_of(language))) from error
        if not wanted and is_paired(user.identifier, origin_of(origin)):
            raise HTTPException(403, _OWNERS.format(origin=origin).to(language_of(language)))

    return router


def _offer(user: str, origin: str, language: Language) -> str:
    if is_paired(user, origin):
        return f'<h1 id="paired">{escape(_DONE.to(language))}</h1>{_row(origin, language, is_paired=True)}'
    question = _tag("h1", _QUESTION.to(language)) + _tag("p", _MEANING.to(language))
    return question + _row(origin, language, is_paired=False)


def _list(user: str, language: Language) -> str:
    rows = "".join(_row(origin, language, is_paired=True) for origin in paired(user))
    return _tag("h1", _LIST.to(language)) + (rows or _tag("p", _NONE.to(language)))


def _row(origin: str, language: Language, *, is_paired: bool) -> str:
    name, label = ("unpair", _UNPAIR) if is_paired else ("pair", _PAIR)
    button = f'<button name="{name}" value="{escape(origin)}" disabled>{escape(label.to(language))}</button>'
    return f"<div>{_tag('code', origin)}{button}</div>"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"
