// The editor's workflow tabs, graph and canvas, as far as editor.js and its modules use them.
// What is optional here is missing from one of the frontends that the extension is tried on.

type NodeId = number | string;
type Rectangle = [x: number, y: number, width: number, height: number];

interface SavedWorkflow {
  id?: string;
  nodes: object[];
  [field: string]: unknown;
}

interface EditorWidget {
  name: string;
  type: string;
  value: unknown;
  /** On the classic canvas, a text box's own element. */
  element?: HTMLElement;
}

interface EditorInput {
  name: string;
  label?: string;
  link: number | null;
  widget?: { name: string };
}

interface EditorLink {
  origin_id: NodeId;
  origin_slot: number;
  target_id: NodeId;
  target_slot: number;
}

interface EditorNode {
  id: NodeId;
  type: string;
  mode: number;
  graph: EditorGraph | null;
  inputs: EditorInput[];
  outputs: object[];
  widgets?: EditorWidget[];
  /** Only on a subgraph node. */
  subgraph?: EditorGraph;
  /** Only on a node of a class that the server has. */
  comfyClass?: string;
  getBounding(): Rectangle;
  updateArea(): void;
  onConnectionsChange?(side: number, slot: number, isLinked: boolean, link: EditorLink, input: EditorInput): void;
  onWidgetChanged?(name: string, value: unknown, old: unknown, widget: EditorWidget): void;
}

interface EditorGraph {
  id: string;
  nodes: EditorNode[];
  groups: { id: number }[];
  subgraphs: Map<string, EditorGraph>;
  /** Only on a subgraph. */
  inputs?: { name: string; linkIds: number[] }[];
  getNodeById(id: NodeId): EditorNode | null | undefined;
  getLink(id: number): EditorLink | undefined;
  serialize(): SavedWorkflow;
}

interface EditorCanvas {
  canvas: HTMLCanvasElement;
  /** The graph on show: the root, or the open subgraph. */
  graph: EditorGraph;
  ds: { scale: number; offset: [number, number] };
  selectedItems: Set<object>;
  pointer: { isDown: boolean };
  linkConnector: { isConnecting: boolean };
  setGraph(graph: EditorGraph): void;
  selectItems(items: object[]): void;
  deselectAll(): void;
  setDirty(nodes: boolean, links: boolean): void;
}

/** A workflow tab's undo history. */
interface ChangeTracker {
  /** The graph as of the last step. */
  activeState: SavedWorkflow;
  /** The graph as it was opened or saved: a tab that differs from it shows as modified. */
  initialState: SavedWorkflow;
  undoQueue: SavedWorkflow[];
  redoQueue: SavedWorkflow[];
  /** No step is recorded while this is above zero. */
  changeCount: number;
  _restoringState: boolean;
  isLoadingGraph?: boolean;
  constructor: { isLoadingGraph?: boolean };
  captureCanvasState(): void;
  beforeChange(): void;
  updateModified(previous?: SavedWorkflow): void;
}

/** A workflow tab. */
interface EditorWorkflow {
  path: string;
  filename: string;
  isModified: boolean;
  /** Null until the tab is first shown. */
  activeState: SavedWorkflow | null;
  changeTracker: ChangeTracker;
  load(): Promise<unknown>;
}

interface NodeErrors {
  class_type: string;
  errors: { message: string; details: string; extra_info?: { input_name?: string } }[];
}

interface ExtensionManager {
  workflow: {
    activeWorkflow: EditorWorkflow | null;
    openWorkflows: EditorWorkflow[];
    createNewTemporary(filename: string, document: SavedWorkflow): EditorWorkflow;
    getWorkflowByPath(path: string): EditorWorkflow;
    closeWorkflow(workflow: EditorWorkflow): Promise<void>;
  };
  lastNodeErrors: Record<string, NodeErrors> | null;
  lastExecutionError: object | null;
}

interface EditorApi {
  fetchApi(route: string): Promise<Response>;
}

interface EditorApp {
  rootGraph: EditorGraph;
  canvas: EditorCanvas;
  loadGraphData(
    document: SavedWorkflow,
    clean: boolean,
    restoreView: boolean,
    workflow: EditorWorkflow,
    options?: { silentAssetErrors?: boolean; restoreHistory?: boolean },
  ): Promise<unknown>;
}

interface MenuItem {
  content: string;
  callback?(): void;
  has_submenu?: boolean;
  submenu?: { options: MenuItem[] };
}

declare const LiteGraph: { registered_node_types: Record<string, unknown> };

/** What the offers and the node menu ask of the chat. */
type ChatRequest =
  | { verb: "fix"; job?: string; error?: string }
  | { verb: "explain" | "continue"; node: string }
  | { verb: "sweep"; node: string; input: string };

interface Channel {
  on(type: string, handler: (message: Message) => unknown): void;
  send(type: string, fields: object): void;
}

// biome-ignore lint/suspicious/noExplicitAny: each type of message has its own fields
type Message = any;

interface Panel {
  show(): void;
  setCount(count: { errors: number; warnings: number } | null): void;
}
