// The buttons of the pairing page.
const buttons = document.querySelectorAll("button");
const ARMING_MS = 700;

// Any page can open this one under the pointer, between the two clicks of a double click, or while a key is held.
// So the buttons work only once the page has been in front for a moment.
let arming = 0;
function arm() {
  clearTimeout(arming);
  for (const button of buttons) button.disabled = true;
  if (!document.hasFocus()) return;
  arming = setTimeout(() => {
    for (const button of buttons) button.disabled = false;
  }, ARMING_MS);
}
addEventListener("focus", arm);
addEventListener("blur", arm);
arm();

/** @param {HTMLButtonElement} button */
async function change({ name, value }) {
  const reply = await fetch(location.pathname, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ origin: value, wanted: name === "pair", language: document.documentElement.lang }),
  });
  // Reloading shows the new state, or the login.
  if (reply.ok || reply.status === 401) location.reload();
  else document.querySelector("[role=alert]")?.replaceChildren((await reply.json()).detail);
}
for (const button of buttons) button.addEventListener("click", () => change(button));

// The chat's own window came here to be paired, and goes back.
if (window.name.startsWith("nodewright ") && document.querySelector("#paired")) location.replace("/");
