import { useState } from "preact/hooks";
import { Stage } from "./canvas/Stage";
import { Breadcrumbs } from "./panels/Breadcrumbs";
import { DetailsPanel } from "./panels/DetailsPanel";
import { DropZone } from "./panels/DropZone";
import { Search } from "./panels/Search";
import { SharingPanel } from "./panels/SharingPanel";
import { Sidebar } from "./panels/Sidebar";
import { StatusLine } from "./panels/StatusLine";
import { highlight } from "./state/actions";
import { settings } from "./state/store";

export function App() {
  const [sharingOpen, setSharingOpen] = useState(() => settings.peek().highlight !== null);
  const closeSharing = () => {
    setSharingOpen(false);
    if (settings.value.highlight !== null) highlight(null);
  };
  return (
    <div class="app">
      <Sidebar />
      <main>
        <div class="toolbar">
          <Search />
          <Breadcrumbs />
          <button
            class="sharing-toggle"
            aria-pressed={sharingOpen}
            onClick={sharingOpen ? closeSharing : () => setSharingOpen(true)}
          >
            Sharing
          </button>
        </div>
        <Stage>
          {sharingOpen && <SharingPanel onClose={closeSharing} />}
          <DetailsPanel />
        </Stage>
        <StatusLine />
      </main>
      <DropZone />
    </div>
  );
}
