// The editor's sidebar, settings and commands.

interface SidebarTab {
  id: string;
  type: "custom";
  icon: string;
  title: string;
  tooltip: string;
  label: string;
  iconBadge: string;
  render(container: HTMLElement): void;
}

interface ExtensionManager {
  command: { execute(id: string): unknown };
  sidebarTab: { activeSidebarTabId: string | null };
  registerSidebarTab(tab: SidebarTab): void;
  getSidebarTabs(): SidebarTab[];
}

interface EditorApp {
  registerExtension(extension: { name: string; settings: object[]; setup(): void }): void;
}
