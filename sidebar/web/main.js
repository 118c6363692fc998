// Nodewright's extension: a tab with its chat, and the hooks by which that works on the canvas.
import { app } from "../../scripts/app.js";
import { DEFAULT_ADDRESS, SETTING } from "./address.js";
import { channel } from "./channel.js";
import { connect, hooks } from "./editor.js";
import { lookAgain, onAddressChange, start } from "./link.js";
import { addTab, panel } from "./panel.js";
import { say } from "./words.js";

app.registerExtension({
  ...hooks,
  name: "Nodewright",
  settings: [
    { id: SETTING, name: say("address"), type: "text", defaultValue: DEFAULT_ADDRESS, onChange: onAddressChange },
  ],
  setup() {
    addTab(lookAgain);
    start();
    connect(channel, panel);
  },
});
