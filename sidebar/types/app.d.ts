// The editor's modules, as far as the extension uses them. The other files here add to these interfaces.

interface EditorSettings {
  get(id: string): unknown;
}

interface ExtensionManager {
  setting: EditorSettings;
}

interface EditorApi extends EventTarget {}

interface EditorApp {
  extensionManager: ExtensionManager;
}

declare module "*/scripts/app.js" {
  export const app: EditorApp;
}

declare module "*/scripts/api.js" {
  export const api: EditorApi;
}
